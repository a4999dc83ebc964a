package dev.berm.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.FilePath;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * macOS's keychains, through security(1). An item that an agent has stored with that program can be
 * read with it again, without a prompt.
 */
public record Keychain(FilePath home) {
  private static final String PROGRAM = "/usr/bin/security";
  private static final int ITEM_NOT_FOUND = 44;

  /** Leaves the user time to unlock a keychain. */
  private static final int SECONDS = 120;

  /** "security -i" would cut a longer line short, and still run it. */
  private static final int MAX_LINE = 4000;

  private record Outcome(int status, String output) {
    String require() throws IOException {
      if (status != 0) {
        throw new IOException(PROGRAM + " exited with status " + status);
      }
      return output;
    }
  }

  /** The file that changes with each password of the default keychain. */
  public FilePath loginFile() {
    return home.resolve("Library/Keychains/login.keychain-db");
  }

  public Optional<String> password(String account, String service) throws IOException {
    Outcome found = run("", "find-generic-password", "-a", account, "-s", service, "-w");
    if (found.status == ITEM_NOT_FOUND) {
      return Optional.empty();
    }
    // A password with a byte that is not printable ASCII comes in hexadecimal.
    String text = found.require().strip();
    boolean hex = text.length() % 2 == 0 && text.chars().allMatch(HexFormat::isHexDigit);
    return Optional.of(hex ? new String(HexFormat.of().parseHex(text), UTF_8) : text);
  }

  /** The names must hold no quote. The password is an argument, which ps shows, only if long. */
  public void savePassword(String account, String service, String password) throws IOException {
    String hex = HexFormat.of().formatHex(password.getBytes(UTF_8));
    String line = "add-generic-password -U -a \"" + account + "\" -s \"" + service + "\" -X " + hex;
    Outcome saved =
        line.length() < MAX_LINE
            ? run(line + "\n", "-i")
            : run("", "add-generic-password", "-U", "-a", account, "-s", service, "-X", hex);
    saved.require();
    if (!password(account, service).equals(Optional.of(password))) {
      throw new IOException("the Keychain has not kept the item " + service);
    }
  }

  /** Those of the user's and the system's keychains, in PEM, whether or not they are trusted. */
  public String certificates() throws IOException {
    return run("", "find-certificate", "-a", "-p").require();
  }

  /** Writes the administrator's or the user's trust settings. False if there are none. */
  public boolean exportTrustSettings(boolean admin, FilePath plist) throws IOException {
    Outcome exported =
        admin
            ? run("", "trust-settings-export", "-d", plist.toString())
            : run("", "trust-settings-export", plist.toString());
    return exported.status == 0;
  }

  private Outcome run(String input, String... arguments) throws IOException {
    List<String> command = new ArrayList<>(List.of(PROGRAM));
    command.addAll(List.of(arguments));
    Process process =
        HostProcess.builder(command, Map.of("HOME", home.toString()))
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    CompletableFuture.delayedExecutor(SECONDS, TimeUnit.SECONDS).execute(process::destroyForcibly);
    try (InputStream output = process.getInputStream()) {
      try (OutputStream stream = process.getOutputStream()) {
        stream.write(input.getBytes(UTF_8));
      }
      String text = new String(output.readAllBytes(), UTF_8);
      return new Outcome(process.onExit().join().exitValue(), text);
    }
  }
}
