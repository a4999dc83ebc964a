package dev.berm.policy.setup;

import dev.berm.config.Profiles;
import dev.berm.core.os.FilePath;
import dev.berm.git.format.ShellTokenizer;
import dev.berm.policy.secret.BaseUrls;
import dev.berm.policy.setup.SetupFinding.Kind;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.tomlj.Toml;
import org.tomlj.TomlParseOptions;

/** Finds the scripts, folders, servers and variables that settings in JSON or TOML name. */
final class SettingsReferences {
  private static final Pattern VARIABLE = Pattern.compile("(?:\\$\\{?|\\{env:)([A-Za-z_]\\w*)");

  /** After one of these words, a folder is the one in which a server runs. */
  private static final Set<String> BEFORE_PACKAGE =
      Set.of(
          "cd", "--directory", "--project", "--prefix", "--cwd", "--dir", "-C", "--from", "node");

  private static final int MAX_NESTING = 3;
  private static final int MAX_TOML_DEPTH = 16;

  private final FilePath file;
  private final List<SetupFinding> found;

  /** Adds to the given list. */
  SettingsReferences(FilePath file, List<SetupFinding> found) {
    this.file = file;
    this.found = found;
  }

  /** Of the entries for single projects, only the given one's count. */
  void addSettings(String text, boolean toml, FilePath project) {
    String json = toml ? tomlAsJson(text) : text;
    Map<String, Object> settings =
        new LinkedHashMap<>(Json.readCommentedOrEmpty(json, "projects", project.toString()));
    Map<?, ?> own = Json.map(settings, "projects", project.toString());
    settings.remove("projects");
    visit(settings, "");
    visit(own, "");
    if (file.name().endsWith("mcp.json") && !settings.containsKey("mcpServers")) {
      visit(settings, "mcpServers"); // a plugin may leave out the outer object
    }
  }

  private static String tomlAsJson(String text) {
    TomlParseOptions options = TomlParseOptions.sourceless().withMaxNestingDepth(MAX_TOML_DEPTH);
    return Toml.parse(text.replace("\ufeff", ""), options).toJson();
  }

  private void visit(Object node, String keys) {
    if (node instanceof Map<?, ?> object) {
      if (!Objects.equals(object.get("enabled"), false)
          && !Objects.equals(object.get("disabled"), true)
          && !isCopiedExtension(object)) {
        object.forEach((key, value) -> visit(value, keys.isEmpty() ? key + "" : keys + "." + key));
      }
      return;
    }
    List<String> values = new ArrayList<>();
    for (Object item : node instanceof List<?> items ? items : List.of(node)) {
      if (item instanceof String value) {
        values.add(value);
      } else if (item instanceof Map || item instanceof List) {
        visit(item, keys);
      }
    }
    if (!values.isEmpty()) {
      SetupTable.TABLE.meaningOf(keys).ifPresent(meaning -> add(meaning, values));
    }
  }

  /** Gemini CLI records where an extension came from, but reads only a linked one there. */
  private static boolean isCopiedExtension(Map<?, ?> object) {
    return object.containsKey("source") && "local".equals(object.get("type"));
  }

  private void add(String meaning, List<String> values) {
    switch (meaning) {
      case "command" -> addWords(values, Kind.WORD, MAX_NESTING);
      case "outside" -> addWords(values, Kind.OUTSIDE, MAX_NESTING);
      case "text" -> values.forEach(this::addVariables);
      case "address" -> {
        values.forEach(this::addVariables);
        values.forEach(this::addAddress);
      }
      default -> {
        Kind kind = Kind.valueOf(meaning.toUpperCase(Locale.ROOT));
        for (String value : values) {
          String path = value.startsWith("file:///") ? value.substring("file://".length()) : value;
          if (!path.contains("://")) { // an address may hold a token, and findings are saved
            add(kind, path);
          }
        }
      }
    }
  }

  void addCommand(String line) {
    addWords(List.of(line), Kind.WORD, MAX_NESTING);
  }

  /** Any argument may be a command line in turn, as after sh -c. */
  private void addWords(List<String> words, Kind kind, int nesting) {
    String before = "";
    for (String word : words) {
      boolean option = word.startsWith("--") && word.contains("=");
      String value = option ? word.substring(word.indexOf('=') + 1) : word;
      String leader = option ? word.substring(0, word.indexOf('=')) : before;
      if (isAbsolute(value)) {
        add(kind == Kind.WORD ? kindAfter(leader) : kind, value);
      } else if (before.isEmpty() && Profiles.toolchainOf(word).isPresent()) {
        add(Kind.PROGRAM, word);
      }
      addVariables(word);
      for (List<String> command : ShellTokenizer.commands(nesting > 0 ? word : "")) {
        if (!command.equals(List.of(word))) {
          addWords(command, kind, nesting - 1);
        }
      }
      before = word;
    }
  }

  private static Kind kindAfter(String word) {
    if (word.equals("source") || word.equals(".")) {
      return Kind.NEIGHBOR;
    }
    return BEFORE_PACKAGE.contains(word) ? Kind.PACKAGE : Kind.WORD;
  }

  private static boolean isAbsolute(String word) {
    return word.startsWith("/") || word.startsWith("~/") || word.startsWith("$");
  }

  private void addVariables(String text) {
    VARIABLE.matcher(text).results().forEach(match -> add(Kind.VARIABLE, match.group(1)));
  }

  private void addAddress(String url) {
    BaseUrls.hostOf(url).ifPresent(host -> add(Kind.ADDRESS, host.base().toString()));
  }

  private void add(Kind kind, String value) {
    found.add(new SetupFinding(kind, file, value));
  }
}
