package dev.berm.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berm.core.os.FilePath;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ParseCacheTest {
  private static final String TEXT =
      """
      # \u00e9 \ud83d\ude00
      [env.set]
      TOKEN = "made-up-password"
      [[entries]]
      list = [1, 2.5, true, "", ["\u00e9"], { a = 1979-05-27 }]
      """;

  @TempDir Path temporary;
  private FilePath home;
  private int parses;

  @BeforeEach
  void findHome() throws IOException {
    home = FilePath.of(temporary.toRealPath());
  }

  private static SyntaxNode parse(String text) {
    return TomlParser.parse(text, (line, _) -> new IllegalArgumentException("line " + line));
  }

  private SyntaxNode read(String text, String installation) {
    HostEnvironment host =
        HostEnvironment.of(
            Map.of("HOME", home.toString()), home, List.of(home.child(installation)));
    return ParseCache.of(host)
        .tree(
            "toml",
            text,
            same -> {
              parses++;
              return parse(same);
            });
  }

  private List<Path> entries() throws IOException {
    try (Stream<Path> files = Files.walk(temporary)) {
      return files.filter(Files::isRegularFile).toList();
    }
  }

  @Test
  void aTextIsParsedOnceAndItsValuesAreNotStored() throws IOException {
    read(TEXT, "a");
    assertThat(read(TEXT, "a")).isEqualTo(parse(TEXT));
    assertThat(parses).isOne();
    assertThat(Files.readString(entries().getFirst(), ISO_8859_1)).doesNotContain("password");
  }

  @Test
  void anotherTextOrBuildIsParsedAfresh() {
    read(TEXT, "a");
    read(TEXT, "b");
    String edited = TEXT.replace("true", "1234");
    assertThat(read(edited, "b")).isEqualTo(parse(edited));
    assertThat(parses).isEqualTo(3);
  }

  @Test
  void aDamagedEntryIsIgnored() throws IOException {
    SyntaxNode tree = read(TEXT, "a");
    Path entry = entries().getFirst();
    byte[] whole = Files.readAllBytes(entry);
    for (int at = 0; at < whole.length; at += 17) {
      byte[] flipped = whole.clone();
      flipped[at] ^= 1;
      for (byte[] damaged : List.of(flipped, Arrays.copyOf(whole, at))) {
        Files.write(entry, damaged);
        parses = 0;
        assertThat(read(TEXT, "a")).isEqualTo(tree);
        assertThat(parses).isOne();
      }
    }
  }

  @Test
  void escapesLongTextsAndErrorsAreNotStored() throws IOException {
    for (String text : List.of("a = \"b\\tc\"", "a = 1_000", "#".repeat(1 << 16) + "\na = 1")) {
      assertThat(read(text, "a")).isEqualTo(parse(text));
    }
    assertThatThrownBy(() -> read("\na = ", "a")).hasMessage("line 2");
    assertThat(entries()).isEmpty();
  }

  @Test
  void theNumberOfEntriesIsBounded() throws IOException {
    for (int i = 0; i <= ParseCache.MAX_ENTRIES; i++) {
      read("a = " + i, "a");
    }
    assertThat(entries()).hasSize(1);
  }

  @Test
  void aStateFolderThatCannotBeWrittenIsNoError() throws IOException {
    Files.createFile(temporary.resolve(".local"));
    assertThat(read(TEXT, "a")).isEqualTo(parse(TEXT));
  }

  @Test
  void anInstallationHasEveryBuiltInProfile() {
    ProfilePreparser.main(new String[] {home.child("a").toString()});
    for (String name : Profiles.builtIn()) {
      String text = Profiles.builtInText(name).orElseThrow();
      assertThat(read(text, "a")).isEqualTo(parse(text));
      assertThat(parses).as(name).isZero();
    }
  }
}
