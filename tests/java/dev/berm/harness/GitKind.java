package dev.berm.harness;

import java.nio.file.Path;
import java.util.stream.Stream;

/** A version of git, and the format of the repositories that it makes. */
public enum GitKind {
  SYSTEM(""),
  LATEST("GIT_DEFAULT_REF_FORMAT=files"),
  REFTABLE_SHA256("GIT_DEFAULT_REF_FORMAT=reftable GIT_DEFAULT_HASH=sha256");

  private static final Path NEWEST = KernelFixture.TOOLS.resolve("git");

  private final String format;

  GitKind(String format) {
    this.format = format;
  }

  /** A shell script that uses this git. */
  public String script(String script) {
    if (this == SYSTEM) {
      return script;
    }
    // That git was built for another folder, which the tests' user may be unable to read.
    return """
    export PATH=%1$s/bin:$PATH GIT_EXEC_PATH=%1$s/libexec/git-core
    export GIT_TEMPLATE_DIR=%1$s/share/git-core/templates GIT_ATTR_NOSYSTEM=1
    export GIT_CONFIG_SYSTEM=${GIT_CONFIG_SYSTEM:-/dev/null} %2$s
    %3$s\
    """
        .formatted(NEWEST, format, script);
  }

  /** The options of a run that can use it. */
  public static String[] options(String... more) {
    return Stream.concat(Stream.of("--read", NEWEST.toString()), Stream.of(more))
        .toArray(String[]::new);
  }
}
