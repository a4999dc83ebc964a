package dev.berm.policy.apparmor;

import dev.berm.core.os.FilePath;
import dev.berm.core.os.OsText;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.List;

/** The syntax of AARE, the globs of apparmor.d(5), for use between double quotes. */
final class Aare {
  /** The kernel ends a folder's path with a slash, so a bare name matches only other files. */
  static final String FILE_OR_FOLDER = "{,/}";

  static final String AND_BENEATH = "{,/**}";

  /** The parser's lexer cannot grow its buffer of 16 KiB, and a glob is one token. */
  private static final int MAX_GROUP = 4000;

  private Aare() {}

  /** Matches exactly this path. It is empty for the root, so that a slash can follow. */
  static String literal(FilePath path) {
    StringBuilder text = new StringBuilder();
    for (byte b : OsText.encode(path.isRoot() ? "" : path.toString())) {
      text.append(literal(b & 0xff));
    }
    return text.toString();
  }

  /** The parser decodes escapes before it expands @{NAME}, so only brackets keep an @ literal. */
  private static String literal(int b) {
    return b == '@' ? "[@]" : escape(b);
  }

  private static String escape(int b) {
    boolean plain = b < 128 && (Character.isLetterOrDigit(b) || "/._-+".indexOf(b) >= 0);
    return plain ? Character.toString(b) : "\\%03o".formatted(b);
  }

  /** Matches one byte of a set, which has neither the slash nor NUL. */
  static String oneOf(BitSet bytes) {
    if (bytes.cardinality() == 1) {
      return literal(bytes.nextSetBit(0));
    }
    boolean negated = bytes.cardinality() > 128;
    BitSet listed = (BitSet) bytes.clone();
    listed.flip(1, negated ? 256 : 1);
    if (negated && listed.cardinality() == 1) {
      return "?";
    }
    // In brackets no escape works for these three: a dash must come first, a caret must not, and
    // an escaped comma would add the backslash to the set.
    StringBuilder text = new StringBuilder(negated ? "[^" : "[").append(listed.get('-') ? "-" : "");
    String end = (listed.get(',') ? "," : "") + (listed.get('^') ? "^" : "") + "]";
    "-,^".chars().forEach(listed::clear);
    for (int b = listed.nextSetBit(0); b >= 0; b = listed.nextSetBit(b + 1)) {
      text.append(escape(b));
      if (b >= 128 && listed.nextClearBit(b) > b + 2) {
        b = listed.nextClearBit(b) - 1;
        text.append('-').append(escape(b));
      }
    }
    return text + end;
  }

  /** Matches any of the alternatives. The parser refuses braces around a single one. */
  static String anyOf(Collection<String> alternatives) {
    String joined = String.join(",", alternatives);
    return alternatives.size() == 1 ? joined : "{" + joined + "}";
  }

  /** Like {@link #anyOf}, but spread over several globs if one would be too long. */
  static List<String> groups(Collection<String> alternatives) {
    List<List<String>> groups = new ArrayList<>();
    int length = MAX_GROUP;
    for (String alternative : alternatives) {
      length += alternative.length() + 1;
      if (length > MAX_GROUP) {
        groups.add(new ArrayList<>());
        length = alternative.length();
      }
      groups.getLast().add(alternative);
    }
    return groups.stream().map(Aare::anyOf).toList();
  }
}
