package dev.berm.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.host.Host;
import dev.berm.sys.ExactFiles;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.List;

/**
 * Uses Berm once in a throwaway home, so that the installer can record which classes a start needs.
 * If a step fails, say because this machine cannot make a sandbox yet, starts are only slower.
 */
public final class Rehearsal {
  private Rehearsal() {}

  /** The current folder must be an empty one, in a home that holds nothing else. */
  public static void main(String[] args) throws IOException {
    FilePath project = Host.current().folder();
    for (String name :
        List.of(
            ".git/HEAD",
            ".git/index",
            ".git/objects/a",
            ".git/hooks/a",
            ".env",
            "a.pem",
            "../.m2/repository/a")) {
      ExactFiles.replace(project.resolve(name), _ -> {});
    }
    ExactFiles.replace(
        project.child("berm.toml"),
        out -> out.write("[files]\nhide = [\"*.pem\"]\n[limits]\npids = 99\n".getBytes(UTF_8)));
    ExactFiles.replace(
        project.resolve(".git/config"),
        out -> out.write("[core]\n\tbare = false\n".getBytes(UTF_8)));

    for (String line :
        List.of(
            "run --allow-host berm.invalid --profile claude --timeout 20s -- getent hosts unlisted.invalid",
            "why read .env",
            "runs",
            "log",
            "--help")) {
      Main.launch(OsText.split(line, ' '));
    }
    System.exit(0); // the JVM writes its record only on an ordinary exit
  }
}
