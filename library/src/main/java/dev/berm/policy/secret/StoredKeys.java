package dev.berm.policy.secret;

import dev.berm.config.ParseCache;
import dev.berm.config.SyntaxNode;
import dev.berm.state.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.tomlj.Toml;

/** The keys in one file of an agent's, each with what the file says of where it is used. */
public final class StoredKeys {
  /** One key. Not a record, whose toString would print the value. */
  public static final class Found {
    /** Includes the key's path and URL, so that an edited file cannot send it to another host. */
    public final String name;

    public final String value;

    /** The name that it follows in the text. */
    public final String word;

    private final KeyFinder.Match match;

    /** The names above it in the file, from the outside in. */
    public final List<String> path;

    public final Optional<String> address;

    private Found(String name, String value, KeyFinder.Match match, Place place) {
      this.name = name;
      this.value = value;
      this.word = match.name();
      this.match = match;
      this.path = place.path;
      this.address = place.address;
    }
  }

  private record Place(List<String> path, Optional<String> address) {}

  private static final Set<String> ADDRESSES =
      Set.of("url", "httpurl", "serverurl", "base_url", "baseurl");

  /** A server's address is one level above these. */
  private static final Set<String> PARTS =
      Set.of("headers", "http_headers", "query_params", "env", "environment");

  /** In a file with more keys than this, they are replaced all the same, and go to no host. */
  private static final int MAX_PLACED = 500;

  private static final String MARK = "berm-key-";

  private final String text;
  private final List<Found> keys = new ArrayList<>();
  private final Map<Integer, Place> places = new HashMap<>();

  /** The file's name is as the user knows it. */
  public StoredKeys(String file, String text, boolean logins) {
    this(file, text, KeyFinder.in(text, logins), ParseCache.NONE);
  }

  /**
   * For a file of settings that every start reads. The cache saves 35 ms if it is TOML with keys.
   */
  public StoredKeys(String file, String text, ParseCache cache) {
    this(file, text, KeyFinder.in(text, false), cache);
  }

  /** For a script or prose, where most that follows a name such as "token" is no key. */
  public static StoredKeys inCode(String file, String text) {
    return new StoredKeys(file, text, KeyFinder.literalsIn(text), ParseCache.NONE);
  }

  /** For a file that is not searched. */
  public static StoredKeys none(String text) {
    return new StoredKeys("", text, List.of(), ParseCache.NONE);
  }

  private StoredKeys(String file, String text, List<KeyFinder.Match> matches, ParseCache cache) {
    this.text = text;
    boolean placed = matches.size() <= MAX_PLACED;
    if (!matches.isEmpty() && placed) {
      // A key in a file that cannot be parsed is replaced all the same, and goes to no host.
      String marked = replaced(matches, index -> MARK + index + "-");
      Object root =
          file.endsWith(".toml") ? readToml(marked, cache) : Json.readCommentedOrEmpty(marked);
      locate(root, List.of(), List.of());
    }
    Map<String, Integer> counts = new HashMap<>();
    for (int i = 0; i < matches.size(); i++) {
      KeyFinder.Match match = matches.get(i);
      boolean commented =
          !placed
              || text.substring(text.lastIndexOf('\n', match.start()) + 1, match.start())
                  .stripLeading()
                  .startsWith("#");
      boolean flat = !file.contains(".json") && !file.endsWith(".toml");
      List<String> path = flat && !commented ? List.of(match.name()) : List.of();
      Place place = places.getOrDefault(i, new Place(path, Optional.empty()));
      String name =
          (place.path.isEmpty() ? match.name() : String.join(".", place.path))
              + " in "
              + file
              + place.address.flatMap(BaseUrls::hostOf).map(host -> " for " + host).orElse("");
      int count = counts.merge(name, 1, Integer::sum);
      String value = unescaped(text.substring(match.start(), match.end()));
      keys.add(new Found(count == 1 ? name : name + " (" + count + ")", value, match, place));
    }
  }

  public List<Found> keys() {
    return keys;
  }

  public String withPlaceholders() {
    return replaced(
        keys.stream().map(key -> key.match).toList(),
        index -> Placeholder.ofKey(keys.get(index).name, keys.get(index).value));
  }

  private String replaced(List<KeyFinder.Match> matches, IntFunction<String> replacement) {
    StringBuilder out = new StringBuilder();
    int copied = 0;
    for (int i = 0; i < matches.size(); i++) {
      out.append(text, copied, matches.get(i).start()).append(replacement.apply(i));
      copied = matches.get(i).end();
    }
    return out.append(text, copied, text.length()).toString();
  }

  private static String unescaped(String raw) {
    return raw.contains("\\")
            && Json.readCommentedOrEmpty("{\"\": \"" + raw + "\"}").get("") instanceof String plain
        ? plain
        : raw;
  }

  private static Object readToml(String marked, ParseCache cache) {
    String text = marked.replace("\ufeff", "");
    try {
      return valueOf(cache.toml(text, (_, cause) -> new IllegalArgumentException(cause)));
    } catch (IllegalArgumentException _) {
      // The agent's parser may accept more. tomlj still gives the parts around an error.
      return Json.readCommentedOrEmpty(Toml.parse(text).toJson());
    }
  }

  /** As maps, lists and strings. */
  private static Object valueOf(SyntaxNode node) {
    if (node.kind() == SyntaxNode.Kind.TABLE) {
      Map<String, Object> table = new LinkedHashMap<>();
      node.children().forEach(child -> table.put(child.name(), valueOf(child)));
      return table;
    }
    return node.kind() == SyntaxNode.Kind.ARRAY
        ? node.children().stream().map(StoredKeys::valueOf).toList()
        : node.text();
  }

  private void locate(Object node, List<String> path, List<Object> parents) {
    if (node instanceof Map<?, ?> object) {
      object.forEach(
          (key, value) -> locate(value, plus(path, key.toString()), plus(parents, node)));
    } else if (node instanceof List<?> items) {
      items.forEach(item -> locate(item, path, plus(parents, node)));
    } else if (node instanceof String string) {
      for (int at = string.indexOf(MARK); at >= 0; at = string.indexOf(MARK, at + 1)) {
        int start = at + MARK.length();
        String number = string.substring(start, Math.max(string.indexOf('-', start), start));
        if (number.matches("\\d{1,9}")) {
          places.put(Integer.parseInt(number), new Place(path, addressOf(string, path, parents)));
        }
      }
    }
  }

  private static <T> List<T> plus(List<T> list, T item) {
    return Stream.concat(list.stream(), Stream.of(item)).toList();
  }

  /** The address that a key is in, or the one that its server, its command or its variable has. */
  private static Optional<String> addressOf(
      String string, List<String> path, List<Object> parents) {
    List<Object> candidates = new ArrayList<>(List.of(string));
    if (parents.getLast() instanceof List<?> arguments) {
      candidates.addAll(arguments);
    } else if (parents.getLast() instanceof Map<?, ?> siblings) {
      String family = path.getLast().substring(0, path.getLast().indexOf('_') + 1);
      String familyAddress = Pattern.quote(family) + "\\w*(URL|HOST|BASE|ENDPOINT)";
      siblings.forEach((key, value) -> {
        if (isAddress(key) || (!family.isEmpty() && key.toString().matches(familyAddress))) {
          candidates.add(value);
        }
      });
      if (path.size() > 2
          && PARTS.contains(path.get(path.size() - 2))
          && parents.get(parents.size() - 2) instanceof Map<?, ?> server) {
        server.forEach(
            (key, value) -> candidates.addAll(isAddress(key) ? List.of(value) : List.of()));
      }
    }
    return candidates.stream()
        .map(Object::toString)
        .filter(candidate -> candidate.matches("(?is)https?://.*"))
        .findFirst();
  }

  private static boolean isAddress(Object key) {
    return ADDRESSES.contains(key.toString().toLowerCase(Locale.ROOT));
  }
}
