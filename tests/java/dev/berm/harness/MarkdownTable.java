package dev.berm.harness;

import dev.berm.backend.Feature;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The manual's table of backends against protections, which the conformance suite holds true. */
public final class MarkdownTable {
  private MarkdownTable() {}

  private static List<List<String>> rows() throws IOException {
    return Files.readAllLines(Path.of("docs/backends.md")).stream()
        .dropWhile(line -> !line.startsWith("| Protection |"))
        .takeWhile(line -> line.startsWith("|"))
        .map(line -> Stream.of(line.substring(1).split("\\|", 0)).map(String::strip).toList())
        .toList();
  }

  /** What the manual allows: "yes", "gap" or "refused", or two where that depends on the host. */
  public static List<String> cell(Feature feature, String backend) throws IOException {
    List<List<String>> rows = rows();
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
    return List.of(row.get(column).split(" or "));
  }
}
