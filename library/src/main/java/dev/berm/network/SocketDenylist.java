package dev.berm.network;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.Glob;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The Unix sockets that give away the machine, by the table in sockets.txt. */
final class SocketDenylist {
  private final List<DataFile.Row> rows = DataFile.rows(SocketDenylist.class, "sockets.txt");
  private final Map<String, String> variables;

  SocketDenylist(Map<String, String> variables) {
    this.variables = variables;
  }

  /** Why a socket with this path, or bound under this name, is refused. */
  Optional<String> reasonForPath(String path) {
    List<String> names = OsText.split(path, '/');
    return reasonFor("path", pattern -> matches(pattern, names))
        .or(() -> reasonFor("variable", name -> isNamedIn(variables.getOrDefault(name, ""), path)));
  }

  Optional<String> reasonForProgram(String name) {
    return reasonFor("program", pattern -> Glob.nameMatches(pattern, name));
  }

  /** Whether a name is a database's, and so is enough where the program cannot be found. */
  boolean isDatabase(String path) {
    List<String> names = OsText.split(path, '/');
    return reasonFor("database", pattern -> matches(pattern, names)).isPresent();
  }

  private Optional<String> reasonFor(String kind, Predicate<String> test) {
    String reason = "";
    for (DataFile.Row row : rows) {
      if (row.word(0).equals("reason")) {
        reason = String.join(" ", row.from(1));
      } else if (row.word(0).equals(kind) && row.from(1).stream().anyMatch(test)) {
        return Optional.of(reason);
      }
    }
    return Optional.empty();
  }

  private static boolean matches(String pattern, List<String> names) {
    List<String> parts = OsText.split(pattern, '/');
    int last = names.size() - parts.size();
    IntStream starts = pattern.endsWith("/") ? IntStream.range(0, last) : IntStream.of(last);
    return starts.anyMatch(start ->
        start >= 0
            && IntStream.range(0, parts.size())
                .allMatch(i -> Glob.nameMatches(parts.get(i), names.get(start + i))));
  }

  /** Takes values like PATH, unix://PATH, unix:path=PATH,guid=1 and PATH,123,0. */
  private static boolean isNamedIn(String value, String path) {
    return Stream.of(value.split("[,;:=]"))
        .filter(part -> part.startsWith("/"))
        .anyMatch(part -> ResolvedPath.real(FilePath.of(part)).toString().equals(path));
  }
}
