package dev.berm.session.detach;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The modes that a program has set in its terminal, and the sequences that set and reset them. */
final class TerminalModes implements EscapeParser.Listener {
  private static final String ESC = String.valueOf(EscapeParser.ESC);
  private static final String CSI = ESC + "[";

  // DEC private modes, by their numbers in xterm's manual.
  private static final Set<String> ALTERNATE_SCREEN = Set.of("47", "1047", "1049");

  /** Line wrap and the cursor's visibility. */
  private static final Set<String> ON_BY_DEFAULT = Set.of("7", "25");

  /** Reverse video, origin, left and right margins, synchronized output, grapheme clusters. */
  private static final Set<String> DRAWING = Set.of("5", "6", "69", "2026", "2027");

  /** Cursor keys, keypad, mouse, focus, bracketed paste, and reports of the theme and the size. */
  private static final Set<String> INPUT =
      Set.of("1 66 9 1000 1001 1002 1003 1005 1006 1007 1015 1016 1004 2004 2031 2048".split(" "));

  private static final Pattern KITTY = Pattern.compile("\\[([<=>])(\\d{0,4})(?:;(\\d))?u");

  /** Each maps the sequence that resets a mode to the one that has set it, the oldest first. */
  private final SequencedMap<String, String> screen = new LinkedHashMap<>();

  private final SequencedMap<String, String> input = new LinkedHashMap<>();

  // kitty's keyboard protocol has a stack of flags for each screen.
  private final KeyboardFlags mainKeyboard = new KeyboardFlags();
  private final KeyboardFlags alternateKeyboard = new KeyboardFlags();

  @Override
  public void sequence(String sequence) {
    apply(sequence);
  }

  /** Returns the part of the sequence that changes how later output is drawn, with its ESC. */
  String apply(String sequence) {
    char last = sequence.charAt(sequence.length() - 1);
    if (sequence.startsWith("[?") && (last == 'h' || last == 'l')) {
      StringBuilder drawing = new StringBuilder();
      for (String number : sequence.substring(2, sequence.length() - 1).split(";", -1)) {
        drawing.append(applyPrivate(number, last == 'h'));
      }
      return drawing.toString();
    } else if (sequence.equals("[4h") || sequence.equals("[4l")) { // insert mode
      return put(screen, CSI + "4l", ESC + sequence);
    } else if (sequence.equals("(0") || sequence.equals("(B")) { // line drawing
      return put(screen, ESC + "(B", ESC + sequence);
    } else if (last == 'r' && sequence.matches("\\[[\\d;]*r")) {
      // DECSTBM moves the cursor home, so the cursor is saved around it.
      String reset = ESC + "7" + CSI + "r" + ESC + "8";
      put(screen, reset, sequence.equals("[r") ? reset : ESC + sequence);
      return ESC + sequence;
    } else if (sequence.equals("=") || sequence.equals(">")) { // the keypad
      put(input, ESC + ">", ESC + sequence);
    } else if (last == 'q' && sequence.matches("\\[\\d? q")) { // the cursor's shape
      put(input, CSI + "0 q", ESC + sequence);
    } else if (sequence.startsWith("[>4") && sequence.matches("\\[>4(;\\d?)?m")) {
      put(input, CSI + ">4m", ESC + sequence); // xterm's modifyOtherKeys
    } else if (last == 'u') {
      (isAlternate() ? alternateKeyboard : mainKeyboard).apply(sequence);
    } else if (sequence.equals("c")) { // RIS
      screen.clear();
      input.clear();
      mainKeyboard.clear();
      alternateKeyboard.clear();
    }
    return "";
  }

  private String applyPrivate(String number, boolean on) {
    String sequence = CSI + "?" + number + (on ? "h" : "l");
    String reset = CSI + "?" + number + (ON_BY_DEFAULT.contains(number) ? "h" : "l");
    if (INPUT.contains(number)) {
      put(input, reset, sequence);
    } else if (ALTERNATE_SCREEN.contains(number)) {
      if (!on) {
        ALTERNATE_SCREEN.forEach(other -> screen.remove(CSI + "?" + other + "l"));
        alternateKeyboard.clear();
      }
      return put(screen, reset, sequence);
    } else if (ON_BY_DEFAULT.contains(number) || DRAWING.contains(number)) {
      return put(screen, reset, sequence);
    }
    return "";
  }

  private static String put(Map<String, String> modes, String reset, String sequence) {
    modes.remove(reset);
    if (!sequence.equals(reset)) {
      modes.put(reset, sequence);
    }
    return sequence;
  }

  boolean isAlternate() {
    return ALTERNATE_SCREEN.stream().anyMatch(mode -> screen.containsKey(CSI + "?" + mode + "l"));
  }

  /** Sets the modes that decide how output is drawn. */
  String screenModes() {
    return String.join("", screen.values());
  }

  /** Puts all other modes around output that starts on the main screen and ends on the present. */
  String withInputModes(String output) {
    return mainKeyboard.set() + output + String.join("", input.values()) + alternateKeyboard.set();
  }

  /** Gives a shell its terminal back. */
  String reset() {
    return alternateKeyboard.reset()
        + String.join("", input.sequencedKeySet().reversed())
        + String.join("", screen.sequencedKeySet().reversed())
        + mainKeyboard.reset();
  }

  /** One screen's stack. Its first entry was not pushed, and cannot be popped. */
  private static final class KeyboardFlags {
    private static final int MAX_DEPTH = 16;

    private final List<Integer> stack = new ArrayList<>(List.of(0));

    void apply(String sequence) {
      Matcher parts = KITTY.matcher(sequence);
      if (!parts.matches()) {
        return;
      }
      int number = Integer.parseInt("0" + parts.group(2));
      switch (parts.group(1)) {
        case ">" -> {
          stack.add(number);
          if (stack.size() > MAX_DEPTH) {
            stack.remove(/* index */ 1);
          }
        }
        case "<" ->
            stack.subList(Math.max(1, stack.size() - Math.max(1, number)), stack.size()).clear();
        default -> {
          int old = stack.removeLast();
          String how = parts.group(3);
          stack.add("2".equals(how) ? old | number : "3".equals(how) ? old & ~number : number);
        }
      }
    }

    void clear() {
      stack.clear();
      stack.add(0);
    }

    String set() {
      StringBuilder text =
          new StringBuilder(stack.getFirst() == 0 ? "" : CSI + "=" + stack.getFirst() + "u");
      stack.subList(1, stack.size()).forEach(flags -> text.append(CSI + ">" + flags + "u"));
      return text.toString();
    }

    String reset() {
      return (CSI + "<u").repeat(stack.size() - 1) + (stack.getFirst() == 0 ? "" : CSI + "=0u");
    }
  }
}
