package dev.berm.core.os;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.net.URI;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * An absolute path without "." or "..", as {@link OsText}. Unlike {@link Path} it does not depend
 * on the locale. Paths sort so that a folder is directly followed by everything in it.
 */
public final class FilePath implements Comparable<FilePath> {
  public static final FilePath ROOT = new FilePath("/");

  private final String text;

  private FilePath(String text) {
    this.text = text;
  }

  public static FilePath of(String absolute) {
    return ROOT.resolve(absolute);
  }

  /** The exact bytes of an absolute path, which only its URI tells. */
  public static FilePath of(Path absolute) {
    String encoded = absolute.toUri().getRawPath().replace("+", "%2B");
    return of(OsText.decode(URLDecoder.decode(encoded, ISO_8859_1).getBytes(ISO_8859_1)));
  }

  /** Resolves another path by its text alone, without looking at links. */
  public FilePath resolve(String other) {
    if (isPlain(other)) {
      return other.charAt(0) == '/' ? new FilePath(other) : child(other);
    }
    FilePath path = other.startsWith("/") ? ROOT : this;
    for (String name : OsText.split(other, '/')) {
      path = name.equals("..") ? path.parent() : name.equals(".") ? path : path.child(name);
    }
    return path;
  }

  /** Whether no name in a path is empty, "." or "..". */
  private static boolean isPlain(String path) {
    for (int start = path.startsWith("/") ? 1 : 0, end; start <= path.length(); start = end + 1) {
      end = path.indexOf('/', start);
      end = end < 0 ? path.length() : end;
      if (end == start
          || (end - start <= 2 && path.charAt(start) == '.' && path.charAt(end - 1) == '.')) {
        return false;
      }
    }
    return true;
  }

  public FilePath child(String name) {
    return new FilePath(isRoot() ? text.concat(name) : text.concat("/").concat(name));
  }

  /** The root is its own parent. */
  public FilePath parent() {
    return new FilePath(text.substring(0, Math.max(1, text.lastIndexOf('/'))));
  }

  public String name() {
    return text.substring(text.lastIndexOf('/') + 1);
  }

  public List<String> names() {
    return OsText.split(text, '/');
  }

  public boolean isRoot() {
    return text.length() == 1;
  }

  /** Whether this is the given path or lies beneath it. */
  public boolean within(FilePath folder) {
    int length = folder.text.length();
    return text.startsWith(folder.text)
        && (length == 1 || text.length() == length || text.charAt(length) == '/');
  }

  public boolean withinAny(Collection<FilePath> folders) {
    for (FilePath folder : folders) {
      if (within(folder)) {
        return true;
      }
    }
    return false;
  }

  /** This path as seen from a folder that it is {@link #within}. */
  public String relativeTo(FilePath folder) {
    return equals(folder) ? "." : text.substring(folder.isRoot() ? 1 : folder.text.length() + 1);
  }

  /** This path relative to a folder if it is within that, and otherwise absolute. */
  public String shownFrom(FilePath folder) {
    return within(folder) ? relativeTo(folder) : text;
  }

  /** Whether some path of a sorted set is within this one. */
  public boolean containsAny(NavigableSet<FilePath> paths) {
    FilePath next = paths.ceiling(this);
    return next != null && next.within(this);
  }

  /** Where this path is once a folder has been renamed. */
  public FilePath moved(FilePath from, FilePath to) {
    return within(from) ? to.resolve(relativeTo(from)) : this;
  }

  /** Those of some paths that lie within no other, in order. */
  public static List<FilePath> outermost(Collection<FilePath> paths) {
    List<FilePath> tops = new ArrayList<>();
    for (FilePath path : new TreeSet<>(paths)) {
      if (tops.isEmpty() || !path.within(tops.getLast())) {
        tops.add(path);
      }
    }
    return tops;
  }

  public Path nio() {
    byte[] bytes = OsText.encode(text);
    boolean ascii = true;
    for (byte b : bytes) {
      ascii &= b > 0;
    }
    if (ascii) {
      return Path.of(text);
    }
    // A file URI is the JDK's only way to make a path from exact bytes.
    StringBuilder uri = new StringBuilder("file://");
    for (byte b : bytes) {
      uri.append(b == '/' ? "/" : "%" + HexFormat.of().toHexDigits(b));
    }
    return Path.of(URI.create(uri.toString()));
  }

  @Override
  public int compareTo(FilePath other) {
    int shared = Math.min(text.length(), other.text.length());
    // Most paths that are compared share a folder, which the JDK checks many bytes at a time.
    int folder = text.lastIndexOf('/', shared - 1);
    for (int i = text.regionMatches(0, other.text, 0, folder) ? folder : 0; i < shared; i++) {
      char own = text.charAt(i);
      char theirs = other.text.charAt(i);
      if (own != theirs) {
        return own == '/' ? -1 : theirs == '/' ? 1 : own - theirs;
      }
    }
    return text.length() - other.text.length();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof FilePath path && text.equals(path.text);
  }

  @Override
  public int hashCode() {
    return text.hashCode();
  }

  @Override
  public String toString() {
    return text;
  }
}
