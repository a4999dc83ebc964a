package dev.berm.server.layers;

import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.state.EphemeralHome;
import java.util.Optional;
import java.util.stream.Stream;

/** The folders that hold a sandbox's own files, in the order of an archive. */
enum Root {
  HOME("home", EphemeralHome.HOME.toString()),
  TMP("tmp", "/tmp"),
  VAR_TMP("var-tmp", "/var/tmp");

  /** Its name in an archive and in a layer. */
  final String word;

  private final String path;

  Root(String word, String path) {
    this.word = word;
    this.path = path;
  }

  static Optional<Root> named(String word) {
    return Stream.of(values()).filter(root -> root.word.equals(word)).findFirst();
  }

  static Root of(ArchiveEntry top) {
    return named(top.name()).orElseThrow();
  }

  /** Where a backend with mounts has it. */
  FilePath usualPath() {
    return FilePath.of(path);
  }

  /** Empty if the sandbox has none of its own. A backend without mounts moves the first two. */
  Optional<FilePath> pathIn(Plan plan) {
    return plan.mounts().stream()
        .filter(mount -> mount.kind() == Mount.Kind.TEMPORARY)
        .map(Mount::path)
        .filter(found ->
            switch (this) {
              case HOME -> found.equals(plan.folder());
              case TMP ->
                  found.equals(usualPath()) || found.equals(plan.folder().parent().child(word));
              case VAR_TMP -> found.equals(usualPath());
            })
        .findFirst();
  }
}
