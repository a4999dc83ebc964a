package dev.berm.session.detach;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class DetachKeysTest {
  @Test
  void areFoundInEachEncodingAndNotPassedOn() {
    for (List<String> reads :
        List.of(
            List.of("\034", "d"),
            List.of("\034\004after"),
            List.of("\033[27;5;92~", "d"),
            List.of("\033[92;133u", "d"),
            List.of("\033[92;5:1u", "\033[92;5:3u\033[57442;1:3u", "\033[100;;100u"))) {
      DetachKeys keys = new DetachKeys();
      assertThat(keys.pass("d\033")).isEqualTo("d\033");
      assertThat(reads.stream().map(keys::pass)).containsOnly("");
      assertThat(keys.found()).as("%s", reads).isTrue();
    }
  }

  @Test
  void allOtherKeysReachTheCommand() {
    DetachKeys keys = new DetachKeys();
    String others = "\034\016d\033[92ud\033[920;5ud\033[200~\u00c3\u00a9\n\033[201~";
    assertThat(keys.pass(others)).isEqualTo(others);
    assertThat(keys.pass("\034\034d")).isEqualTo("\034d");
    assertThat(keys.found()).isFalse();
  }
}
