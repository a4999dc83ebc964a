package dev.berm.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.plan.Plan;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.PipedProcess;
import dev.berm.state.EphemeralHome;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.DateTimeException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A hosted sandbox's files. Each operation runs berm-files inside, so it has only the sandbox's
 * rights, and is in the audit log. native/files has the protocol.
 */
public final class FileCalls {
  private static final int MAX_ENTRIES = 50_000;
  private static final int MAX_WORD = 8192;
  private static final int ENTRY_WORDS = 9;

  /** The SDK refuses a whole listing for one time after the year 9999. */
  private static final long LAST_SECOND = 253_402_300_799L;

  /** The mode is a link's own, and the target's mode that of what it leads to. */
  public record Entry(
      String path,
      long mode,
      long targetMode,
      long size,
      Instant modified,
      String target,
      String owner,
      String group) {}

  /** One run of the program. Closing it kills it. */
  public final class Call implements AutoCloseable {
    private final PipedProcess process;

    private Call(boolean input, String... words) {
      List<String> command = Stream.concat(Stream.of(program), Stream.of(words)).toList();
      ExecRequest request = HostedSandbox.checked(command, "/", Map.of(), 0);
      process = sandbox.launch(live -> PipedProcess.onPipes(live, request, input));
    }

    public InputStream output() {
      return process.getInputStream();
    }

    public void write(byte[] bytes, int length) throws IOException {
      try {
        process.getOutputStream().write(bytes, 0, length);
        process.getOutputStream().flush();
      } catch (IOException e) {
        finish();
        throw e;
      }
    }

    /** Empty at the end. */
    public Optional<String> word() throws IOException {
      ByteArrayOutputStream word = new ByteArrayOutputStream();
      for (int next; (next = output().read()) != 0; word.write(next)) {
        if (next < 0 || word.size() > MAX_WORD) {
          return Optional.empty();
        }
      }
      return Optional.of(word.toString(UTF_8));
    }

    /** Waits for the program's first word, which it sends once the file is open. */
    private Call awaitStart() throws IOException {
      if (word().isEmpty()) {
        finish();
      }
      return this;
    }

    /** Ends its input, waits for it, and throws if it has failed. */
    public void finish() throws IOException {
      try {
        process.getOutputStream().close();
      } catch (IOException _) {
        // The program has exited early; its status and errors are read below.
      }
      output().close();
      int status = process.finish().status();
      if (status != 0) {
        String messages = new String(process.getErrorStream().readNBytes(MAX_WORD), UTF_8);
        String killed = "the operation was killed; the sandbox may be out of memory";
        throw sandbox.isOpen()
            ? new HttpError(statusFor(status), messages.isEmpty() ? killed : messages)
            : HttpError.gone();
      }
    }

    @Override
    public void close() {
      process.destroyForcibly();
    }
  }

  private final HostedSandbox sandbox;
  private final FilePath home;
  private final String program;

  FileCalls(HostedSandbox sandbox, Plan plan) {
    this.sandbox = sandbox;
    this.home = plan.folder();
    this.program = requireNonNull(plan.variables().get(EphemeralHome.FILES_VARIABLE)).value();
  }

  private static int statusFor(int errno) {
    return switch (errno) {
      case Errno.ENOENT -> 404;
      case Errno.EEXIST -> 409;
      case Errno.EPERM, Errno.EACCES, 30 /* EROFS */ -> 403;
      case 28 /* ENOSPC */ -> 507;
      default -> errno < 125 ? 400 : 500;
    };
  }

  /** A relative path, and one that starts with "~", count from the home. */
  public String resolve(String path) {
    return home.resolve(path.equals("~") || path.startsWith("~/") ? "." + path.substring(1) : path)
        .toString();
  }

  long measureHome() {
    try (Call call = new Call(false, "measure", home.toString())) {
      Optional<String> bytes = call.word();
      call.finish();
      return Long.parseLong(bytes.orElse("0"));
    } catch (IOException | HttpError e) {
      throw new BermException(
          "cannot make the sandbox's home: " + e.getMessage() + "; run: berm doctor");
    }
  }

  /** The content is the call's output. */
  public Call read(String path) throws IOException {
    return new Call(false, "read", resolve(path)).awaitStart();
  }

  public FileDraft write(String path) {
    return new FileDraft(new Call(true, "write", resolve(path)));
  }

  public DirectoryWatch watch(String path, boolean recursive) throws IOException {
    String depth = recursive ? "recursive" : "flat";
    return new DirectoryWatch(new Call(false, "watch", resolve(path), depth).awaitStart());
  }

  /** For stat, list, mkdir, move and remove. */
  public List<Entry> entries(String... words) throws IOException {
    List<Entry> entries = new ArrayList<>();
    List<String> row = new ArrayList<>();
    try (Call call = new Call(false, words)) {
      for (Optional<String> word = call.word(); word.isPresent(); word = call.word()) {
        row.add(word.get());
        if (entries.size() == MAX_ENTRIES) {
          throw new HttpError(
              413, "there are more than " + MAX_ENTRIES + " entries; list less deeply");
        }
        if (row.size() == ENTRY_WORDS) {
          entries.add(entry(row));
          row.clear();
        }
      }
      call.finish();
    }
    return entries;
  }

  private static Entry entry(List<String> row) throws IOException {
    try {
      long[] numbers = row.subList(1, 6).stream().mapToLong(Long::parseLong).toArray();
      return new Entry(
          row.getFirst(),
          numbers[0],
          numbers[1],
          numbers[2],
          Instant.ofEpochSecond(Math.clamp(numbers[3], 0, LAST_SECOND), numbers[4]),
          row.get(6),
          row.get(7),
          row.get(8));
    } catch (NumberFormatException | DateTimeException e) {
      throw new IOException("the sandbox has garbled a listing", e);
    }
  }
}
