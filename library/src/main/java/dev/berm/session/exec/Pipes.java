package dev.berm.session.exec;

import dev.berm.BermException;
import dev.berm.backend.SandboxJob;
import dev.berm.core.os.Errno;
import dev.berm.core.os.Fd;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.os.Tty;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The pipes of one command. Berm's ends never block. */
final class Pipes implements AutoCloseable {
  private final List<Fd> commandEnds = new ArrayList<>();
  private final List<Fd> outputs = new ArrayList<>();
  private @Nullable Fd input;
  private boolean terminal;

  /** With one output, it takes the errors too. */
  Pipes(boolean withInput, int outputCount) {
    try {
      if (withInput) {
        Fd.Pair pipe = Fd.pipe();
        commandEnds.add(pipe.first());
        input = pipe.second();
        input.setNonBlocking();
      } else {
        // Some programs take an empty pipe for input that they are meant to read.
        commandEnds.add(NoFollowFiles.open(FilePath.of("/dev/null")));
      }
      for (int i = 0; i < outputCount; i++) {
        Fd.Pair pipe = Fd.pipe();
        outputs.add(pipe.first());
        commandEnds.add(pipe.second());
        pipe.first().setNonBlocking();
      }
    } catch (Errno e) {
      close();
      throw new BermException(
          "make the command's pipes", e, "close some files, or raise ulimit -n");
    }
  }

  /** A terminal of the sandbox's, as all three streams. */
  Pipes(SandboxJob job, int rows, int columns) {
    try {
      Fd.Pair ends = job.terminal();
      outputs.add(ends.first());
      commandEnds.addAll(List.of(ends.second(), ends.second()));
      ends.first().setNonBlocking();
      input = ends.first().duplicate();
      terminal = true;
      new Tty(ends.first()).resize(rows, columns);
    } catch (IOException e) {
      close();
      throw new BermException("open a terminal", e, "close some of the sandbox's terminals");
    }
  }

  void start(Execution execution, ExecRequest request) {
    execution.start(
        request, List.of(commandEnds.get(0), commandEnds.get(1), commandEnds.getLast()), terminal);
    commandEnds.forEach(Fd::close);
  }

  Optional<Fd> input() {
    return Optional.ofNullable(input);
  }

  List<Fd> outputs() {
    return outputs;
  }

  @Override
  public void close() {
    commandEnds.forEach(Fd::close);
    outputs.forEach(Fd::close);
    input().ifPresent(Fd::close);
  }
}
