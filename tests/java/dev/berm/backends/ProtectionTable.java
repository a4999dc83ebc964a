package dev.berm.backends;

import dev.berm.backend.Feature;
import dev.berm.harness.KernelFixture;
import dev.berm.harness.User;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The table of backends against protections in docs/backends.md, as it applies to this kernel.
 *
 * @param offered the conditions in the table's brackets that hold for the test's user
 */
record ProtectionTable(List<List<String>> rows, List<String> offered) {
  enum Outcome {
    YES,
    GAP,
    REFUSED;

    static Outcome of(String word) {
      return valueOf(word.toUpperCase(Locale.ROOT));
    }
  }

  static ProtectionTable probe(KernelFixture test) throws Exception {
    List<List<String>> rows =
        Files.readAllLines(Path.of("docs/backends.md")).stream()
            .dropWhile(line -> !line.startsWith("| Protection |"))
            .takeWhile(line -> line.startsWith("|"))
            .map(line -> Stream.of(line.substring(1).split("\\|", 0)).map(String::strip).toList())
            .toList();
    if (User.ON_MAC) {
      return new ProtectionTable(rows, List.of());
    }
    String probe = Files.readString(Path.of("tests/fixtures/py/probe_kernel.py"));
    String offered = test.start(List.of("/usr/bin/python3", "-c", probe)).finish().ok();
    return new ProtectionTable(rows, offered.lines().toList());
  }

  /** A cell is one word, or has the form "yes or gap (gate, ABI 2)". */
  Outcome expected(Feature feature, String backend) {
    int column =
        IntStream.range(0, rows.getFirst().size())
            .filter(i -> rows.getFirst().get(i).contains("`" + backend + "`"))
            .findFirst()
            .orElseThrow();
    List<String> row =
        rows.stream()
            .filter(some -> some.getFirst().equals(feature.title()))
            .findFirst()
            .orElseThrow();
    List<String> words = List.of(row.get(column).split(" or | \\(|, |\\)", 0));
    boolean first = words.size() == 1 || offered.containsAll(words.subList(2, words.size()));
    return Outcome.of(words.get(first ? 0 : 1));
  }
}
