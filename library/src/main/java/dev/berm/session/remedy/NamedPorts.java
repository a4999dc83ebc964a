package dev.berm.session.remedy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.berm.core.os.DataFile;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.Stat;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.FileRules;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the ports that go with a host name in command lines, variables and files. A refused lookup
 * carries no port, and its client never connects.
 */
final class NamedPorts {
  /** How far from the name a scheme or a port may stand. */
  private static final int NEARBY = 120;

  private static final int MAX_MENTIONS = 16;
  private static final int MAX_ENTRIES = 2000;
  private static final int MAX_FILE_SIZE = 128 << 10;
  private static final Set<String> SKIPPED =
      Set.of("node_modules", "site-packages", "target", "vendor", "venv");

  /** As in db:5432, ("db", 5432) and bash's /dev/tcp/db/5432. */
  private static final Pattern ATTACHED = Pattern.compile("(?::|[\"'], *[\"']?)(\\d{1,5})\\b");

  private static final Pattern IN_PATH = Pattern.compile("/(\\d{1,5})\\b");
  private static final Pattern SCHEME = Pattern.compile("([a-z][a-z0-9+]*)://(?:[^\\s/@]*@)?$");
  private static final Pattern LABELLED = Pattern.compile("(?<![a-z])port\\W{1,6}(\\d{1,5})\\b");
  private static final Pattern OPTION = Pattern.compile(" (?:-[pP] ?|--port[ =])(\\d{1,5}) ");

  private final Map<String, Integer> usual = new HashMap<>();
  private final String name;
  private final Pattern mention;

  NamedPorts(String name) {
    this.name = name;
    this.mention = Pattern.compile("(?<![\\w.-])" + Pattern.quote(name) + "(?!\\.?[\\w-])");
    for (DataFile.Row row : DataFile.rows(NamedPorts.class, "ports.txt")) {
      row.from(1).forEach(word -> usual.put(word, Integer.parseInt(row.word(0))));
    }
  }

  /** A command line says more than a variable, which every process inherits. */
  Set<Integer> ofProcesses(List<SandboxProcess> processes) {
    Set<Integer> ports = new TreeSet<>();
    processes.forEach(process -> ports.addAll(inArguments(process)));
    if (ports.isEmpty()) {
      processes.forEach(process -> ports.addAll(inVariables(process)));
    }
    return ports;
  }

  private Set<Integer> inArguments(SandboxProcess process) {
    String line = String.join(" ", process.words()) + " ";
    int index = process.words().indexOf(name);
    if (index < 0) {
      index = process.words().indexOf("--host=" + name);
    }
    if (index < 0) {
      return inText(line);
    }
    Matcher option = OPTION.matcher(line);
    List<String> rest = process.words().subList(index + 1, process.words().size());
    return port(option.find() ? option.group(1) : rest.isEmpty() ? "" : rest.getFirst())
        .or(() -> Optional.ofNullable(usual.get(process.program())))
        .map(Set::of)
        .orElse(Set.of());
  }

  private Set<Integer> inVariables(SandboxProcess process) {
    Set<Integer> ports = new TreeSet<>();
    String ending = "HOST=" + name;
    for (String entry : process.variables()) {
      if (entry.endsWith(ending)) {
        process
            .variable(entry.substring(0, entry.length() - ending.length()) + "PORT")
            .flatMap(NamedPorts::port)
            .or(() -> Optional.ofNullable(usual.get(process.program())))
            .ifPresent(ports::add);
      } else {
        ports.addAll(inText(entry));
      }
    }
    return ports;
  }

  Set<Integer> inText(String written) {
    String text = written.toLowerCase(Locale.ROOT);
    Set<Integer> ports = new TreeSet<>();
    Matcher found = mention.matcher(text.contains(name) ? text : "");
    for (int count = 0; count < MAX_MENTIONS && found.find(); count++) {
      String before = text.substring(Math.max(0, found.start() - NEARBY), found.start());
      String after = text.substring(found.end(), Math.min(text.length(), found.end() + NEARBY));
      between(before, after).ifPresent(ports::add);
    }
    return ports;
  }

  private Optional<Integer> between(String before, String after) {
    Matcher attached = (before.endsWith("/dev/tcp/") ? IN_PATH : ATTACHED).matcher(after);
    if (attached.lookingAt()) {
      return port(attached.group(1));
    }
    Matcher scheme = SCHEME.matcher(before);
    if (scheme.find()) {
      String whole = scheme.group(1); // postgresql+psycopg, or svn+ssh
      return Stream.concat(Stream.of(whole), OsText.split(whole, '+').reversed().stream())
          .map(usual::get)
          .filter(Objects::nonNull)
          .findFirst();
    }
    Matcher labelled = LABELLED.matcher(after + "\n" + before);
    return labelled.find() ? port(labelled.group(1)) : Optional.empty();
  }

  private static Optional<Integer> port(String text) {
    try {
      return Optional.of(Endpoint.port(text));
    } catch (IllegalArgumentException e) {
      return Optional.empty();
    }
  }

  /** The text of the project's topmost files, of those that the sandbox can read. */
  static List<String> projectFiles(FilePath root, FileRules rules) {
    List<String> texts = new ArrayList<>();
    Deque<FilePath> pending = new ArrayDeque<>(List.of(root));
    for (int left = MAX_ENTRIES; left > 0 && !pending.isEmpty(); left--) {
      FilePath path = pending.removeFirst();
      Optional<Stat> stat = Stat.of(path).filter(_ -> rules.mayRead(path).allowed());
      if (stat.filter(it -> it.isFile() && it.size() <= MAX_FILE_SIZE).isPresent()) {
        texts.add(new String(NoFollowFiles.readIfPossible(path, MAX_FILE_SIZE), ISO_8859_1));
      } else if (stat.filter(Stat::isFolder).isPresent()) {
        for (NoFollowFiles.Entry entry : NoFollowFiles.listIfPossible(path)) {
          boolean dotFolder = entry.name().startsWith(".") && entry.kind() == Stat.Kind.FOLDER;
          if (!dotFolder && !SKIPPED.contains(entry.name())) {
            pending.add(path.child(entry.name()));
          }
        }
      }
    }
    return texts;
  }
}
