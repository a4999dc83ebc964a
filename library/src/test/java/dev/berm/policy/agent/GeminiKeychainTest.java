package dev.berm.policy.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class GeminiKeychainTest {
  /** Made with Node's scryptSync and createCipheriv, as Gemini CLI makes it. */
  private static final String FILE =
      "07070707070707070707070707070707:f3c1271ad20373acd21c7dec9feab13e:2412a6ccc2992d"
          + "a91098e03553156c9c3f11ce25f8e2ec0338203eb9277855a43c71af3dc2a4670e3bbbf1cb3d5a72"
          + "1767e48c36165e90f82a63b2082e0c85669549caadb4200b56f9499a8d87f128e5fd556cdae034e3"
          + "4e1ddec26ed875a679328cfc6ce5";

  @Test
  void aFileOpensOnlyOnItsMachine() throws Exception {
    assertThat(GeminiKeychain.apiKey(FILE, "box", "me")).hasValue("made-up-key-for-gemini");
    assertThatThrownBy(() -> GeminiKeychain.apiKey(FILE, "other", "me"))
        .hasMessageContaining("another machine");
  }
}
