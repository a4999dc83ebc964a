package dev.berm.config;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.os.Stat;
import dev.berm.os.NoFollowDirs;
import dev.berm.os.Sha256;
import dev.berm.state.HostEnvironment;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the syntax tree of a text under the text's hash, so that a start need not load a parser.
 * That saves the everyday start 45 ms for TOML and 20 ms for XML. What a tree means, and whether it
 * is trusted, is decided afresh each time.
 *
 * <p>An entry is 16-bit numbers and a checksum. It gives each name and value as a position in the
 * text, and so holds no copy of a password. A text with a value that it does not spell literally,
 * such as one with an escape, is parsed each time.
 */
public final class ParseCache {
  static final int MAX_ENTRIES = 512;
  private static final int MAX_TEXT = 0xffff;
  private static final int MAX_ENTRY = 1 << 18;
  private static final int CHECKSUM = 32;
  private static final String INSTALLED = "parsed";
  private static final List<SyntaxNode.Kind> KINDS = List.of(SyntaxNode.Kind.values());

  /** For a caller that has no state folder. */
  public static final ParseCache NONE = new ParseCache(null, null, "");

  private final @Nullable FilePath installed;
  private final @Nullable FilePath folder;
  private final String build;

  private ParseCache(@Nullable FilePath installed, @Nullable FilePath folder, String build) {
    this.installed = installed;
    this.folder = folder;
    this.build = build;
  }

  /**
   * An entry decides what a policy says, so it lies beside the trust records. The cache folder
   * would not do: XDG_CACHE_HOME is often set to a place in a project.
   */
  public static ParseCache of(HostEnvironment host) {
    StringBuilder build = new StringBuilder();
    for (FilePath part : host.program()) {
      build.append(part).append(' ').append(Stat.of(part).map(Stat::changed).orElse(0L));
    }
    return new ParseCache(
        host.program().isEmpty() ? null : host.program().getFirst().child(INSTALLED),
        ResolvedPath.real(host.stateFolder()).resolve("parsed/v1"),
        build.toString());
  }

  /** Writes among Berm's own files, which an upgrade replaces, so the entries name no build. */
  static ParseCache forInstaller(FilePath installation) {
    return new ParseCache(null, installation.child(INSTALLED), "");
  }

  /** The function makes the error from a line's number and the parser's message. */
  public SyntaxNode toml(String text, BiFunction<Integer, String, RuntimeException> fault) {
    return tree("toml", text, same -> TomlParser.parse(same, fault));
  }

  /** The parser must depend on nothing but the text. Nothing is stored if it throws. */
  public SyntaxNode tree(String format, String text, Function<String, SyntaxNode> parser) {
    if (text.isEmpty()) {
      return new SyntaxNode(SyntaxNode.Kind.TABLE, "", 0, "", List.of());
    }
    if (folder == null || text.length() > MAX_TEXT) {
      return parser.apply(text);
    }
    String name = Sha256.hex(OsText.encode(format + "\n" + text));
    Optional<SyntaxNode> stored = read(folder.child(name), build, text);
    if (stored.isEmpty() && installed != null) {
      stored = read(installed.child(name), "", text);
    }
    if (stored.isPresent()) {
      return stored.get();
    }
    SyntaxNode tree = parser.apply(text);
    write(folder.child(name), tree, text);
    return tree;
  }

  private static Optional<SyntaxNode> read(FilePath file, String build, String text) {
    byte[] entry = NoFollowFiles.readIfPossible(file, MAX_ENTRY + CHECKSUM);
    int end = entry.length - CHECKSUM;
    if (end <= 0) {
      return Optional.empty();
    }
    byte[] numbers = Arrays.copyOf(entry, end);
    return Arrays.equals(checksum(file, build, numbers), 0, CHECKSUM, entry, end, entry.length)
        ? Optional.of(new Decoder(numbers, text).node())
        : Optional.empty();
  }

  /** Also covers the text's hash and Berm's build, since another parser may read it otherwise. */
  private static byte[] checksum(FilePath file, String build, byte[] numbers) {
    return Sha256.of(OsText.encode(file.name() + Sha256.hex(numbers) + build));
  }

  private void write(FilePath file, SyntaxNode tree, String text) {
    ByteArrayOutputStream entry = new ByteArrayOutputStream();
    if (!encode(tree, text, entry) || entry.size() > MAX_ENTRY) {
      return;
    }
    entry.writeBytes(checksum(file, build, entry.toByteArray()));
    try {
      if (NoFollowFiles.listIfPossible(file.parent()).size() >= MAX_ENTRIES) {
        NoFollowDirs.removeTree(file.parent());
      }
      NoFollowFiles.replace(file, entry.toByteArray());
    } catch (IOException _) {
      // The next start parses the text again.
    }
  }

  /** False if a name or a value is not in the text. */
  private static boolean encode(SyntaxNode node, String text, ByteArrayOutputStream out) {
    int[] numbers = {
      KINDS.indexOf(node.kind()),
      node.line(),
      text.indexOf(node.name()),
      node.name().length(),
      text.indexOf(node.text()),
      node.text().length(),
      node.children().size()
    };
    for (int number : numbers) {
      if (number < 0) {
        return false;
      }
      out.write(number >> 8);
      out.write(number);
    }
    return node.children().stream().allMatch(child -> encode(child, text, out));
  }

  /** Reads what {@link #encode} wrote. */
  private static final class Decoder {

    private final byte[] numbers;
    private final String text;
    private int at;

    Decoder(byte[] numbers, String text) {
      this.numbers = numbers;
      this.text = text;
    }

    SyntaxNode node() {
      SyntaxNode.Kind kind = KINDS.get(number());
      int line = number();
      String name = excerpt();
      String value = excerpt();
      List<SyntaxNode> children = new ArrayList<>();
      for (int left = number(); left > 0; left--) {
        children.add(node());
      }
      return new SyntaxNode(kind, name, line, value, List.copyOf(children));
    }

    private String excerpt() {
      int start = number();
      return text.substring(start, start + number());
    }

    private int number() {
      at += 2;
      return (numbers[at - 2] & 0xff) << 8 | (numbers[at - 1] & 0xff);
    }
  }
}
