package dev.berm.cli;

import dev.berm.cli.command.Completions;
import dev.berm.cli.command.ManPage;
import dev.berm.config.PolicySchema;
import dev.berm.session.Backends;
import dev.berm.state.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Writes what an installation has in its "share" folder. */
public final class ShareDirWriter {
  private ShareDirWriter() {}

  /** The argument is that folder. */
  public static void main(String[] args) throws IOException {
    Map<String, String> files =
        Map.of(
            "berm/berm.schema.json", Json.write(PolicySchema.of(Backends.names())) + "\n",
            "man/man1/berm.1", ManPage.text(),
            "bash-completion/completions/berm", Completions.text("bash"),
            "zsh/site-functions/_berm", Completions.text("zsh"),
            "fish/vendor_completions.d/berm.fish", Completions.text("fish"));
    for (Map.Entry<String, String> file : files.entrySet()) {
      Path path = Path.of(args[0], file.getKey());
      Files.createDirectories(path.getParent());
      Files.writeString(path, file.getValue());
    }
  }
}
