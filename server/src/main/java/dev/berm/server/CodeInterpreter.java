package dev.berm.server;

import dev.berm.core.os.DataFile;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.PipedProcess;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs interpreter.py inside a sandbox, from the first call of E2B's code interpreter SDK. */
public final class CodeInterpreter {
  /** Where that SDK expects it. */
  public static final int PORT = 49999;

  /** That SDK's default. */
  static final String TEMPLATE = "code-interpreter-v1";

  private static final int MAX_ERROR = 8192;

  private final HostedSandbox sandbox;
  private Optional<PipedProcess> server = Optional.empty();

  CodeInterpreter(HostedSandbox sandbox) {
    this.sandbox = sandbox;
  }

  /** Returns once the port is open. */
  public synchronized void start() throws IOException {
    if (server.filter(Process::isAlive).isPresent()) {
      return;
    }
    // Python imports from its current folder first, so that must not be the home.
    List<String> words =
        List.of("env", "python3", "-", Integer.toString(PORT), sandbox.files().resolve(""));
    ExecRequest request = sandbox.execRequest(words, "/", Map.of(), 0);
    PipedProcess process = sandbox.launch(live -> PipedProcess.onPipes(live, request, true));
    String program = DataFile.text(CodeInterpreter.class, "interpreter.py").orElseThrow();
    try (OutputStream input = process.getOutputStream()) {
      input.write(program.getBytes(StandardCharsets.UTF_8));
    } catch (IOException _) {
      // Python is missing, which its errors say.
    }
    if (process.getInputStream().read() < 0) {
      byte[] errors = process.getErrorStream().readNBytes(MAX_ERROR);
      process.destroyForcibly();
      String cause =
          new String(errors, StandardCharsets.UTF_8)
              .lines()
              .reduce("it was killed", (_, last) -> last);
      throw new HttpError(
          501,
          "cannot start the code interpreter: %s; install python3-ipykernel on the server's machine, or in the template's image"
              .formatted(cause));
    }
    server = Optional.of(process);
  }
}
