package dev.berm;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Every relative link in the checkout's Markdown leads to a file, and to a heading if it names one.
 */
class MarkdownLinksTest {
  private static final Set<String> SKIPPED = Set.of(".git", "target", "node_modules");

  /** An inline link or a reference's definition: its path, and its heading. */
  private static final Pattern LINK =
      Pattern.compile("(?m)(?:]\\(|^\\[[^]]+]: )([^\\s)#]*)(?:#([^\\s)]+))?");

  /** The manual uses references only for names of code, as in [`Mounter`]. */
  private static final Pattern REFERENCE = Pattern.compile("\\[`[^`]+`](?![(:])");

  @Test
  void noLinkIsBroken() throws IOException {
    List<Path> pages = pages(Path.of("."));
    assertThat(pages).contains(Path.of("./README.md"), Path.of("./docs/security.md"));
    for (Path page : pages) {
      assertThat(brokenLinks(page)).as("broken links in %s", page).isEmpty();
    }
  }

  @Test
  void eachKindOfBrokenLinkIsFound(@TempDir Path folder) throws IOException {
    Path page =
        Files.writeString(
            folder.resolve("a.md"),
            """
            # A heading
            [1](a.md#a-heading) [2](#a-heading) [3](https://example.com/x) [`Here`]
            [4](b.md) [5](a.md#other) [`Undefined`] [`Gone`]

            [`Here`]: a.md
            [`Gone`]: Gone.java
            """);
    assertThat(brokenLinks(page))
        .containsExactly("b.md", "a.md#other", "Gone.java", "[`Undefined`]");
  }

  private static List<Path> pages(Path folder) throws IOException {
    List<Path> pages = new ArrayList<>();
    try (Stream<Path> entries = Files.list(folder)) {
      for (Path entry : entries.toList()) {
        if (entry.toString().endsWith(".md")) {
          pages.add(entry);
        } else if (Files.isDirectory(entry) && !SKIPPED.contains(entry.getFileName().toString())) {
          pages.addAll(pages(entry));
        }
      }
    }
    return pages;
  }

  private static List<String> brokenLinks(Path page) throws IOException {
    String text = Files.readString(page);
    List<String> broken = new ArrayList<>();
    for (MatchResult link : LINK.matcher(text).results().toList()) {
      String path = link.group(1);
      String heading = link.group(2);
      if (path.contains(":")) {
        continue;
      }
      Path target = path.isEmpty() ? page : page.resolveSibling(path);
      if (!Files.exists(target) || (heading != null && !anchors(target).contains(heading))) {
        broken.add(heading == null ? path : path + "#" + heading);
      }
    }
    REFERENCE
        .matcher(text)
        .results()
        .map(MatchResult::group)
        .filter(name -> !text.contains("\n" + name + ": "))
        .forEach(broken::add);
    return broken;
  }

  private static List<String> anchors(Path page) throws IOException {
    return Files.readAllLines(page).stream()
        .filter(line -> line.startsWith("#"))
        .map(
            line -> line.toLowerCase(Locale.ROOT).replaceAll("^#+ |[^\\w -]", "").replace(' ', '-'))
        .toList();
  }
}
