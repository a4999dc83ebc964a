package dev.berm.policy.apparmor;

import dev.berm.core.os.OsText;
import dev.berm.core.rules.Glob;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A set of file names, from which single names can be taken away. AppArmor's globs have no negation
 * but that of one byte, so "any name but ab" becomes {[^a]*,a,a[^b]*,ab?*}.
 */
final class NamePattern {
  private enum Count {
    ONE,
    OPTIONAL,
    ANY
  }

  /** Some bytes of a set. Only the set of all bytes has the count ANY. */
  private record Atom(BitSet bytes, Count count) {
    static Atom of(int... bytes) {
      BitSet set = new BitSet();
      for (int b : bytes) {
        set.set(b & 0xff);
      }
      return new Atom(set, Count.ONE);
    }

    static Atom range(int first, int last, Count count) {
      BitSet set = new BitSet();
      set.set(first, last + 1);
      set.clear('/');
      return new Atom(set, count);
    }

    String text() {
      return switch (count) {
        case ONE -> Aare.oneOf(bytes);
        case OPTIONAL -> "{," + Aare.oneOf(bytes) + "}";
        case ANY -> "*";
      };
    }
  }

  private static final Atom STAR = Atom.range(1, 0xff, Count.ANY);
  private static final Atom UTF8_CONTINUATION = Atom.range(0x80, 0xbf, Count.OPTIONAL);

  static final NamePattern ANY = of("*", false);
  static final NamePattern NONE = new NamePattern(Set.of());

  private final Set<List<Atom>> sequences;

  private NamePattern(Set<List<Atom>> sequences) {
    this.sequences = sequences;
  }

  /** One part of a {@link Glob}. If case is ignored, it must be in lower case. */
  static NamePattern of(String part, boolean ignoresCase) {
    List<Atom> atoms = new ArrayList<>();
    for (int at = 0, end; at < part.length(); at = end) {
      end = endOfToken(part, at);
      String token = part.substring(at, end);
      if (token.equals("*")) {
        // Two stars in a row would match slashes too.
        atoms.addAll(!atoms.isEmpty() && atoms.getLast().equals(STAR) ? List.of() : List.of(STAR));
      } else if (token.equals("?") || (token.startsWith("[") && token.length() > 1)) {
        atoms.addAll(oneCharacter(token));
      } else {
        atoms.addAll(literal(token, ignoresCase));
      }
    }
    Set<List<Atom>> sequences = new LinkedHashSet<>(List.of(atoms));
    if (part.contains("[")) {
      sequences.add(literal(part, ignoresCase)); // a Glob also matches its own text
    }
    sequences.removeIf(sequence -> sequence.stream().anyMatch(atom -> atom.bytes.isEmpty()));
    return new NamePattern(sequences).without(List.of(""));
  }

  private static int endOfToken(String part, int at) {
    int close = Glob.endOfSet(part, at);
    return close >= 0 ? close + 1 : part.offsetByCodePoints(at, 1);
  }

  /** AppArmor matches bytes, so a set that may hold one character beyond ASCII gets them all. */
  private static List<Atom> oneCharacter(String token) {
    BitSet bytes = new BitSet();
    for (int c = 1; c < 128; c++) {
      bytes.set(c, c != '/' && Glob.nameMatches(token, Character.toString(c)));
    }
    Atom first = new Atom(bytes, Count.ONE);
    if (token.chars().allMatch(c -> c < 128) && !Glob.nameMatches(token, "é")) {
      return List.of(first);
    }
    bytes.set(128, 256);
    return List.of(first, UTF8_CONTINUATION, UTF8_CONTINUATION, UTF8_CONTINUATION);
  }

  private static List<Atom> literal(String text, boolean ignoresCase) {
    List<Atom> atoms = new ArrayList<>();
    for (byte b : OsText.encode(text)) {
      atoms.add(Atom.of(b, ignoresCase && b > 0 ? Character.toUpperCase(b) : b));
    }
    return atoms;
  }

  boolean matches(String name) {
    return sequences.stream().anyMatch(atoms -> matches(atoms, OsText.encode(name), 0));
  }

  private static boolean matches(List<Atom> atoms, byte[] name, int start) {
    BitSet ends = new BitSet();
    ends.set(start);
    for (Atom atom : atoms) {
      BitSet next = atom.count == Count.ONE ? new BitSet() : (BitSet) ends.clone();
      for (int at = start; at < name.length; at++) {
        if ((atom.count == Count.ANY ? next : ends).get(at) && atom.bytes.get(name[at] & 0xff)) {
          next.set(at + 1);
        }
      }
      ends = next;
    }
    return ends.get(name.length);
  }

  NamePattern without(Collection<String> names) {
    Set<List<Atom>> left = sequences;
    for (String name : names) {
      Set<List<Atom>> next = new LinkedHashSet<>();
      left.forEach(atoms -> subtract(List.of(), atoms, OsText.encode(name), next));
      left = next;
    }
    return new NamePattern(left);
  }

  /** Adds all that head + rest matches but the name. The head is the start of that name. */
  private static void subtract(
      List<Atom> head, List<Atom> rest, byte[] name, Set<List<Atom>> into) {
    if (!matches(rest, name, head.size())) {
      into.add(concat(head, rest));
    } else if (!rest.isEmpty()) {
      Atom first = rest.getFirst();
      List<Atom> after = rest.subList(1, rest.size());
      if (first.count == Count.ONE) {
        Atom same = Atom.of(name[head.size()]);
        BitSet others = (BitSet) first.bytes.clone();
        others.andNot(same.bytes);
        if (!others.isEmpty()) {
          into.add(concat(concat(head, List.of(new Atom(others, Count.ONE))), after));
        }
        subtract(concat(head, List.of(same)), after, name, into);
      } else {
        List<Atom> once = List.of(new Atom(first.bytes, Count.ONE));
        subtract(head, after, name, into);
        subtract(head, concat(once, first.count == Count.ANY ? rest : after), name, into);
      }
    }
  }

  private static List<Atom> concat(List<Atom> a, List<Atom> b) {
    return Stream.concat(a.stream(), b.stream()).toList();
  }

  /**
   * Globs that together match these names. Those that end alike share their star, since each star
   * multiplies the states of the automaton that the parser builds.
   */
  List<String> alternatives() {
    Map<String, List<String>> headsByTail = new LinkedHashMap<>();
    for (List<Atom> atoms : sequences) {
      int star = atoms.contains(STAR) ? atoms.indexOf(STAR) : atoms.size();
      headsByTail
          .computeIfAbsent(text(atoms.subList(star, atoms.size())), _ -> new ArrayList<>())
          .add(text(atoms.subList(0, star)));
    }
    List<String> all = new ArrayList<>();
    headsByTail.forEach((tail, heads) -> Aare.groups(heads).forEach(head -> all.add(head + tail)));
    return all;
  }

  private static String text(List<Atom> atoms) {
    return atoms.stream().map(Atom::text).collect(Collectors.joining());
  }
}
