package dev.berm.harness;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.stream.Stream;

/** A live shell whose grants a test changes. */
public abstract class GrantFixture extends KernelFixture {
  private Shell shell;
  private String id;

  protected void launch(String... options) throws Exception {
    shell = new Shell(this, options);
    id = shell.id();
  }

  /** Runs a command in the shell, and returns all that it printed. */
  protected String inside(String command) throws Exception {
    return shell.execute(command);
  }

  protected Shell shell() {
    return shell;
  }

  protected String runId() {
    return id;
  }

  /** Returns what Berm said. */
  protected String allow(String... words) throws Exception {
    return steer("allow", words);
  }

  protected String deny(String... words) throws Exception {
    return steer("deny", words);
  }

  private String steer(String command, String... words) throws Exception {
    String[] all = Stream.concat(Stream.of(command), Stream.of(words)).toArray(String[]::new);
    return berm(all).exits(0).err();
  }

  /** Ends the shell, and returns what Berm said. */
  protected String end() throws Exception {
    shell.running().type("exit 0\n");
    return shell.running().finish().exits(0).err();
  }

  /** A new folder of the user's, which is removed when the test ends. */
  protected Path folderIn(String parent) throws IOException {
    Path made = own(Files.createTempDirectory(Path.of(parent), "berm-test-"));
    closing(() -> asRoot("rm", "-rf", "--one-file-system", made.toString()));
    return made;
  }

  /** Replaces a file as an editor does, and waits until the shell no longer reads the new text. */
  protected void saveAndAwaitMask(String name, String reader) throws Exception {
    Files.move(
        write(name + ".new", "KEY=saved-later\n"), path(name), StandardCopyOption.ATOMIC_MOVE);
    RunningCommand.until(name + " is masked", () -> !inside(reader).contains("saved-later"));
  }
}
