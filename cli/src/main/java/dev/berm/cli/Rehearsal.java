package dev.berm.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.BermException;
import dev.berm.host.Host;
import dev.berm.host.Project;
import dev.berm.run.Backends;
import dev.berm.run.Run;
import dev.berm.run.Setup;
import dev.berm.settings.Key;
import dev.berm.settings.Layers;
import dev.berm.settings.Setting;
import dev.berm.sys.Entries;
import dev.berm.sys.ExactFiles;
import dev.berm.text.DataFile;
import dev.berm.text.FilePath;
import dev.berm.text.OsText;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * Uses Berm once in a throwaway home, so that the installer can record which classes a start needs.
 * If a step fails, say because this machine cannot make a sandbox yet, starts are only slower.
 */
public final class Rehearsal {
  private static final String ENGINE = "stand-in-engine.sh";

  private Rehearsal() {}

  /**
   * The current folder must be an empty one, in a home that holds nothing else. PATH must list the
   * home's bin.
   */
  public static void main(String[] args) throws IOException {
    Host host = Host.current();
    furnish(host.folder(), host.home());
    for (String line :
        List.of(
            "run --allow-host berm.invalid --profile claude --timeout 20s -- getent hosts unlisted.invalid",
            "run --backend landlock -- getent hosts unlisted.invalid",
            "run --backend gvisor --timeout 20s -- true",
            "why read .env",
            "runs",
            "log",
            "--help")) {
      Main.launch(OsText.split(line, ' '));
    }
    useContainer(host);
    System.exit(0); // the JVM writes its record only on an ordinary exit
  }

  private static void furnish(FilePath project, FilePath home) throws IOException {
    for (String name :
        List.of(".git/HEAD", ".git/index", ".git/objects/a", ".git/hooks/a", ".env", "a.pem")) {
      write(project.resolve(name), "");
    }
    write(project.child("berm.toml"), "[files]\nhide = [\"*.pem\"]\n[limits]\npids = 99\n");
    write(project.resolve(".git/config"), "[core]\n\tbare = false\n");
    write(home.child(".gitconfig"), "[user]\n\tname = Berm\n");
    write(home.resolve(".m2/repository/a"), "");
    FilePath engine = home.resolve("tools/bin").child(ENGINE);
    write(engine, DataFile.text(Rehearsal.class, ENGINE).orElseThrow());
    Entries.setMode(engine, 0700);
    ExactFiles.makeFolders(home.child("bin"));
    Entries.makeLink(home.child("bin").child(ENGINE), engine.toString());
  }

  private static void write(FilePath file, String text) throws IOException {
    ExactFiles.replace(file, out -> out.write(text.getBytes(UTF_8)));
  }

  private static void useContainer(Host host) {
    Layers layers =
        Layers.of(List.of(Setting.flag(Key.IMAGE, "none"), Setting.flag(Key.TIMEOUT, "20s")));
    try {
      Setup setup =
          Setup.of(host, Project.find(host, Optional.empty()), layers, Backends.engine(ENGINE));
      Run.execute(setup, List.of("/.berm/berm-init"), Optional.empty(), false, System.err::println);
    } catch (BermException e) {
      System.err.println(e.getMessage());
    }
  }
}
