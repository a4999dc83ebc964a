package dev.berm.cli.command;

import dev.berm.cli.Main;
import dev.berm.config.PolicySchema;
import dev.berm.core.os.DataFile;
import dev.berm.session.Backends;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Writes an installation's "share" folder: the schema, the man page and the completions. */
public final class ShareDirWriter {
  private ShareDirWriter() {}

  /** The argument is that folder. */
  public static void main(String[] args) throws IOException {
    Map<String, String> files =
        Map.of(
            "berm/berm.schema.json", Json.write(PolicySchema.of(Backends.names())) + "\n",
            "man/man1/berm.1", manPage(),
            "bash-completion/completions/berm", completions("bash"),
            "zsh/site-functions/_berm", completions("zsh"),
            "fish/vendor_completions.d/berm.fish", completions("fish"));
    for (Map.Entry<String, String> file : files.entrySet()) {
      Path path = Path.of(args[0], file.getKey());
      Files.createDirectories(path.getParent());
      Files.writeString(path, file.getValue());
    }
  }

  /** Made of the commands' help. */
  private static String manPage() {
    StringBuilder page = new StringBuilder(".TH BERM 1 \"\" \"berm " + Main.version() + "\"\n");
    page.append(".SH NAME\nberm \\- a sandbox for AI coding agents\n");
    page.append(".SH DESCRIPTION\n").append(verbatim(Subcommands.text("berm")));
    page.append(".SH POLICY OPTIONS\n").append(verbatim(Subcommands.text("options")));
    page.append(".SH COMMANDS\n");
    for (String name : Subcommands.NAMES) {
      String help =
          Subcommands.text(name).replace("{options}", "Options: those under POLICY OPTIONS, and:");
      page.append(".SS ").append(name).append('\n').append(verbatim(help));
    }
    return page.append(".SH FILES\n").append(verbatim(Subcommands.text("files"))).toString();
  }

  private static String verbatim(String text) {
    return ".nf\n"
        + text.replace("\\", "\\e")
            .replace("-", "\\-")
            .replace("'", "\\(aq")
            .replace("~", "\\(ti")
            .replaceAll("(?m)^\\.", "\\\\&.")
        + ".fi\n";
  }

  private static String completions(String shell) {
    String template =
        DataFile.text(ShareDirWriter.class, "completions/berm." + shell).orElseThrow();
    return template
        .lines()
        .flatMap(ShareDirWriter::expand)
        .collect(Collectors.joining("\n", "", "\n"))
        .replace("{commands}", String.join(" ", Subcommands.NAMES))
        .replace("{backends}", String.join(" ", Backends.names()));
  }

  /** A template's line with {command} in it is repeated for each command. */
  private static Stream<String> expand(String line) {
    return line.contains("{command}")
        ? Subcommands.NAMES.stream()
            .map(name -> line.replace("{command}", name).replace("{options}", options(name)))
        : Stream.of(line);
  }

  private static String options(String name) {
    Stream<String> own =
        name.equals("exec")
            ? Stream.of("--env", "--timeout", "--quiet")
            : Subcommands.named(name).options().stream().map(Option::flag);
    return Stream.concat(own, Stream.of("--help")).collect(Collectors.joining(" "));
  }
}
