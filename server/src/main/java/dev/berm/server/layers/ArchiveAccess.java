package dev.berm.server.layers;

import dev.berm.BermException;
import dev.berm.backend.bubblewrap.Bubblewrap;
import dev.berm.core.linux.LiveMounts;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.plan.Mount;
import dev.berm.core.plan.Plan;
import dev.berm.os.FdStreams;
import dev.berm.session.exec.ExecRequest;
import dev.berm.session.exec.LiveSandbox;
import dev.berm.session.exec.PipedProcess;
import dev.berm.state.EphemeralHome;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Reaches the own files of a running sandbox, as archives. */
final class ArchiveAccess {
  private static final long TIMEOUT_MILLIS = 10 * 60 * 1000;
  private static final long EXIT_MILLIS = 5000;
  private static final int MAX_MESSAGE = 2000;

  /** Reads an archive to its end. */
  interface Reading<T> {
    T from(ArchiveReader archive) throws IOException;
  }

  /** Writes an archive. */
  interface Writing {
    void to(DataOutputStream archive) throws IOException;
  }

  private final LiveSandbox live;
  private final Plan plan;

  ArchiveAccess(LiveSandbox live) {
    this.live = live;
    this.plan = live.session().plan();
  }

  /** Other backends keep a tmpfs where the mount helper cannot see it, or have no mount helper. */
  boolean isFromOutside() {
    return live.session().resolved().backend() instanceof Bubblewrap;
  }

  LiveMounts mounts() {
    return live.session().sandbox().liveMounts().orElseThrow();
  }

  Optional<FilePath> pathOf(Root root) {
    return root.pathIn(plan);
  }

  /** What the plan has mounted in a root. It is not the sandbox's own. */
  List<FilePath> mountPointsIn(FilePath root) {
    return plan.mounts().stream()
        .map(Mount::path)
        .filter(path -> path.within(root) && !path.equals(root))
        .toList();
  }

  private List<String> rootPaths() {
    return Stream.of(Root.values())
        .map(root -> pathOf(root).map(FilePath::toString).orElse("-"))
        .toList();
  }

  <T> T pack(Reading<T> reading) throws IOException {
    return isFromOutside() ? packOutside("contents", rootPaths(), reading) : packInside(reading);
  }

  /** The home's entries without their data. It works only from outside. */
  <T> T listHome(Reading<T> reading) throws IOException {
    return packOutside("names", List.of(Root.HOME.usualPath().toString(), "-", "-"), reading);
  }

  private <T> T packOutside(String what, List<String> roots, Reading<T> reading)
      throws IOException {
    try (Fd.Pair answers = Fd.pipe();
        Fd.Pair archive = Fd.pipe();
        Fd.Pair errors = Fd.pipe()) {
      List<Fd> streams = List.of(answers.first(), archive.second(), errors.second());
      mounts().ask(streams, Stream.concat(Stream.of("pack", what), roots.stream()).toArray());
      streams.forEach(Fd::close);
      try {
        return reading.from(
            new ArchiveReader(
                FdStreams.input(archive.first()), FdStreams.output(answers.second(), false)));
      } catch (EOFException e) {
        throw failure(errors.first().readUpTo(MAX_MESSAGE));
      }
    }
  }

  private <T> T packInside(Reading<T> reading) throws IOException {
    List<String> words = new ArrayList<>(rootPaths());
    for (Root root : Root.values()) {
      pathOf(root)
          .ifPresent(path -> mountPointsIn(path).forEach(point -> words.add(point.toString())));
    }
    PipedProcess process = start("pack", words);
    try (InputStream archive = process.getInputStream()) {
      return reading.from(
          new ArchiveReader(new DataInputStream(archive), process.getOutputStream()));
    } catch (EOFException e) {
      throw failure(process.getErrorStream().readNBytes(MAX_MESSAGE));
    } finally {
      end(process);
    }
  }

  void unpack(Writing writing) throws IOException {
    PipedProcess process = start("unpack", rootPaths());
    IOException unsent = null;
    try {
      DataOutputStream archive =
          new DataOutputStream(
              new BufferedOutputStream(process.getOutputStream(), Extents.MAX_LENGTH));
      writing.to(archive);
      archive.flush();
    } catch (DamagedLayerException e) {
      process.destroyForcibly();
      throw e;
    } catch (IOException e) {
      unsent = e;
    } finally {
      closeInput(process);
    }
    int status = process.finish().status();
    if (status == Errno.ENOSPC) {
      throw new Errno(status);
    } else if (unsent != null && status == Errno.EPIPE) {
      throw unsent;
    } else if (unsent != null || status != 0) {
      throw failure(process.getErrorStream().readNBytes(MAX_MESSAGE));
    }
  }

  private PipedProcess start(String action, List<String> arguments) throws IOException {
    List<String> words = new ArrayList<>();
    words.add(Objects.requireNonNull(plan.variables().get(EphemeralHome.FILES_VARIABLE)).value());
    words.add(action);
    words.addAll(arguments);
    try {
      return PipedProcess.onPipes(
          live, new ExecRequest(words, "/", Map.of(), TIMEOUT_MILLIS), true);
    } catch (BermException e) {
      throw new IOException(e.getMessage(), e);
    }
  }

  /** A packer that is cut off first gives closed folders their modes back. */
  private static void end(PipedProcess process) {
    closeInput(process);
    process
        .onExit()
        .completeOnTimeout(process, EXIT_MILLIS, TimeUnit.MILLISECONDS)
        .join()
        .destroyForcibly();
  }

  private static void closeInput(PipedProcess process) {
    try {
      process.getOutputStream().close();
    } catch (IOException _) {
      // The program has exited, and its status says why.
    }
  }

  private static IOException failure(byte[] message) {
    return new IOException(
        message.length == 0
            ? "the operation was killed; the sandbox may be out of memory"
            : OsText.decode(message));
  }
}
