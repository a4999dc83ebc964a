package dev.berm.backend.engine;

import dev.berm.BermException;
import dev.berm.core.os.CurrentProcess;
import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NativeFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.os.TerminalEscaper;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Collects what the engine lacks, and words the one command that supplies all of it. */
final class MissingPrerequisites {
  private final List<DataFile.Row> table;
  private final List<DataFile.Row> programs = new ArrayList<>();
  private final List<String> problems = new ArrayList<>();
  private final List<String> commands = new ArrayList<>();
  private final String sudo = CurrentProcess.uid() == 0 ? "" : "sudo ";

  /** Takes the rows of prerequisites.txt. */
  MissingPrerequisites(List<DataFile.Row> table) {
    this.table = table;
  }

  void addProgram(DataFile.Row row, Optional<FilePath> passedOver) {
    programs.add(row);
    problems.add(
        OsText.split(row.word(1), ',').getFirst()
            + passedOver
                .map(path -> " (" + path + " is hidden, or where a sandbox can write)")
                .orElse(""));
  }

  void addDevice(DataFile.Row row, boolean exists) {
    problems.add(exists ? "access to " + row.word(1) : row.word(1));
    commands.add(sudo + (exists ? "chmod 666 " + row.word(1) : "modprobe " + row.word(2)));
  }

  /** By tee(1), since usermod(8) refuses an account from LDAP, and a file that does not exist. */
  void addRanges(List<SubidFile> files) {
    List<IdRange> taken = new ArrayList<>(accounts());
    List<SubidFile> lacking = new ArrayList<>();
    for (SubidFile file : files) {
      taken.addAll(file.taken());
      if (Stat.exists(file.path()) && !Files.isReadable(file.path().nio())) {
        problems.add("access to " + file.path());
        commands.add(sudo + "chmod 644 " + file.path());
      } else if (file.range().isEmpty()) {
        problems.add(file.problem());
        lacking.add(file);
      }
    }
    if (!lacking.isEmpty()) {
      boolean unended =
          lacking.stream().anyMatch(file -> !file.text().isEmpty() && !file.text().endsWith("\n"));
      commands.add(
          "%s %s | %stee -a %s"
              .formatted(
                  unended ? "printf '\\n%s\\n'" : "echo",
                  TerminalEscaper.shellWord(lacking.getFirst().lineFor(IdRange.firstFree(taken))),
                  sudo,
                  TerminalEscaper.command(lacking.stream().map(SubidFile::path).toList())));
    }
  }

  /** A range that held another account's id would give the engine that account's files. */
  private static List<IdRange> accounts() {
    return Stream.of("/etc/passwd", "/etc/group")
        .flatMap(file -> OsText.ofFile(FilePath.of(file)).lines())
        .map(line -> line.split(":", 4))
        .filter(fields -> fields.length == 4 && fields[2].matches("\\d{1,10}"))
        .map(fields -> new IdRange(Long.parseLong(fields[2]), 1))
        .toList();
  }

  boolean isEmpty() {
    return problems.isEmpty();
  }

  BermException toException() {
    String message = "--containers needs what this machine lacks: " + String.join(", ", problems);
    List<String> steps = new ArrayList<>(commands);
    Optional<String> install = programs.isEmpty() ? Optional.empty() : installCommand();
    install.ifPresent(steps::addFirst);
    List<String> remedy = new ArrayList<>();
    if (!programs.isEmpty() && install.isEmpty()) {
      remedy.add("Install those programs with your system's package manager.");
    }
    if (!steps.isEmpty()) {
      remedy.add("To supply " + (remedy.isEmpty() ? "that" : "the rest") + ", paste this once:");
      remedy.add("  " + String.join(" && ", steps));
    }
    // A library's user sees the message alone, in a log or a stack trace.
    return NativeFiles.areInstalled()
        ? new BermException(BermException.REFUSED, message, remedy)
        : new BermException(message + ". " + String.join(" ", remedy));
  }

  /** Empty on a distribution that the table does not know. */
  private Optional<String> installCommand() {
    List<String> ids = distributionIds();
    int column = 2;
    for (DataFile.Row row : table) {
      if (row.word(0).equals("manager")) {
        if (!Collections.disjoint(ids, OsText.split(row.word(1), ','))) {
          Set<String> packages = new LinkedHashSet<>();
          for (DataFile.Row program : programs) {
            packages.add(program.word(column));
          }
          String command = String.join(" ", row.from(2)).replace("sudo ", sudo);
          return Optional.of(command + " " + String.join(" ", packages));
        }
        column++;
      }
    }
    return Optional.empty();
  }

  /** The words of ID and ID_LIKE in os-release(5). */
  private static List<String> distributionIds() {
    String text = OsText.ofFile(FilePath.of("/etc/os-release"));
    return (text.isEmpty() ? OsText.ofFile(FilePath.of("/usr/lib/os-release")) : text)
        .lines()
        .filter(line -> line.startsWith("ID=") || line.startsWith("ID_LIKE="))
        .flatMap(line -> Stream.of(line.split("[=\"' ]")))
        .toList();
  }
}
