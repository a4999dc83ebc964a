package dev.berm.cli.command;

import dev.berm.core.os.DataFile;
import dev.berm.session.Backends;
import java.util.List;
import java.util.stream.Stream;

/** Completions for a shell, from a template of its own. */
public final class Completions {
  private Completions() {}

  /** A template's line with {command} in it is repeated for each command. */
  public static String text(String shell) {
    StringBuilder text = new StringBuilder();
    for (String line :
        DataFile.text(Completions.class, "completions/berm." + shell)
            .orElseThrow()
            .lines()
            .toList()) {
      for (String name : line.contains("{command}") ? Subcommands.NAMES : List.of("")) {
        text.append(
                name.isEmpty()
                    ? line
                    : line.replace("{command}", name)
                        .replace("{options}", String.join(" ", options(name))))
            .append('\n');
      }
    }
    return text.toString()
        .replace("{commands}", String.join(" ", Subcommands.NAMES))
        .replace("{backends}", String.join(" ", Backends.names()));
  }

  private static List<String> options(String name) {
    List<String> own =
        name.equals("exec")
            ? List.of("--env", "--timeout", "--quiet")
            : Subcommands.named(name).options().stream().map(Option::flag).toList();
    return Stream.concat(own.stream(), Stream.of("--help")).toList();
  }
}
