package dev.berm.backend.engine;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.OsText;
import dev.berm.core.os.TerminalEscaper;
import java.util.ArrayList;
import java.util.List;

/** Collects what the engine lacks, and words the one command that supplies all of it. */
final class MissingPrerequisites {
  private final List<DataFile.Row> table;
  private final List<DataFile.Row> programs = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();
  private final List<String> commands = new ArrayList<>();
  private final String sudo = CurrentProcess.uid() == 0 ? "" : "sudo ";

  MissingPrerequisites(List<DataFile.Row> table) {
    this.table = table;
  }

  void addProgram(DataFile.Row row) {
    programs.add(row);
    problems.add(OsText.split(row.word(1), ',').getFirst());
  }

  void addDevice(DataFile.Row row, boolean exists) {
    problems.add(exists ? "access to " + row.word(1) : row.word(1));
    commands.add(sudo + (exists ? "chmod 666 " + row.word(1) : "modprobe " + row.word(2)));
  }

  boolean isEmpty() {
    return problems.isEmpty();
  }

  BermException explain(List<SubidFile> files) {
    for (SubidFile file : files) {
      if (file.range().isEmpty()) {
        problems.add(file.problem());
        commands.add(
            "echo "
                + TerminalEscaper.shellWord(file.addition(List.of()))
                + " | "
                + sudo
                + "tee -a "
                + file.path());
      }
    }
    if (!programs.isEmpty()) {
      List<String> packages = programs.stream().map(row -> row.word(2)).distinct().toList();
      commands.addFirst(sudo + table.getFirst().word(1) + " install " + String.join(" ", packages));
    }
    return new BermException(
        BermException.REFUSED,
        "--containers needs what this machine lacks: " + String.join(", ", problems),
        List.of("To supply it, paste this once:", "  " + String.join(" && ", commands)));
  }
}
