package dev.berm.features.review;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.harness.OneUser;
import dev.berm.harness.ReviewFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Follows the calls of an apply and an undo, to see what a power cut could lose at each stage. */
@OneUser
class FlushOrderTest extends ReviewFixture {
  private static final String CALLS =
      "write,copy_file_range,sendfile,mkdirat,mknodat,symlinkat,renameat,renameat2,unlinkat,fsync,syncfs";

  /** A descriptor's path, and the name that may follow it. */
  private static final Pattern PATH = Pattern.compile("\\d+<(/[^>]*)>(?:, \"([^\"]*)\")?");

  /** The files and folders whose content is not yet on the disk. */
  private final Set<Path> dirty = new TreeSet<>();

  private final List<String> stages = new ArrayList<>();

  /** Few files are flushed one by one, and many with their file system. */
  @ParameterizedTest
  @ValueSource(ints = {1, 200})
  void eachStageIsOnTheDiskBeforeTheNextBegins(int files) throws Exception {
    write("edited", "old");
    write("gone/file", "old");
    reviewed(
        "echo new > edited && rm -r gone && mkdir new && for n in $(seq %d); do echo $n > new/$n; done"
            .formatted(files));
    for (String command : List.of("apply", "undo")) {
      Path trace = path("~/trace");
      start(List.of("strace", "-fqqzy", "-s99", "-o" + trace, "-etrace=" + CALLS, BERM, command))
          .finish()
          .ok();
      dirty.clear();
      stages.clear();
      Files.readAllLines(trace).forEach(this::follow);
      assertThat(stages).containsExactly("first draft", "first change", "done", "report");
    }
  }

  private void follow(String line) {
    String call = line.replaceFirst("^\\d+ +(\\w*).*", "$1");
    List<MatchResult> found = PATH.matcher(line).results().toList();
    List<Path> opened = found.stream().map(match -> Path.of(match.group(1))).toList();
    if (call.equals("write") && line.contains("\"berm: ")) {
      reach("report");
    } else if (call.equals("syncfs")) {
      dirty.clear();
    } else if (call.equals("fsync")) {
      dirty.remove(opened.getFirst());
    } else if (List.of("write", "sendfile", "copy_file_range").contains(call)) {
      opened.stream().skip(call.equals("copy_file_range") ? 1 : 0).limit(1).forEach(this::touch);
    } else if (!found.isEmpty()) {
      change(call, found.stream().map(match -> Path.of(match.group(1), match.group(2))).toList());
    }
  }

  private void touch(Path file) {
    if (file.startsWith(project)) {
      reach("first draft");
    }
    if (file.startsWith(home)) {
      dirty.add(file);
    }
  }

  private void change(String call, List<Path> names) {
    if (names.stream().anyMatch(name -> name.startsWith(project) || name.endsWith("probe"))) {
      reach("first draft");
    }
    if (names.stream().anyMatch(name -> name.startsWith(project) && !isDraft(name))) {
      reach("first change");
    }
    if (names.getLast().endsWith("pending/done.v2")) {
      reach("done");
    }
    if (call.equals("unlinkat")) {
      dirty.remove(names.getFirst());
    } else if (names.size() == 2 && dirty.remove(names.getFirst())) {
      dirty.add(names.getLast());
    }
    // What Berm removes from its own folder may come back.
    names.stream()
        .filter(name -> !call.equals("unlinkat") || name.startsWith(project))
        .forEach(name -> touch(name.getParent()));
  }

  private static boolean isDraft(Path name) {
    return name.toString().contains("/.berm-");
  }

  private void reach(String stage) {
    if (!stages.contains(stage)) {
      assertThat(dirty).as("not flushed before the %s", stage).isEmpty();
      stages.add(stage);
    }
  }
}
