package dev.berm.session.detach;

import static dev.berm.session.detach.EscapeParser.BEL;
import static dev.berm.session.detach.EscapeParser.ESC;

import java.util.Map;
import java.util.regex.Pattern;

/**
 * A command's recent output, in a form that can be shown again. It keeps only what draws: a
 * terminal would answer an old query as if the user had typed, and would repeat a bell, a
 * notification or a copy to the clipboard. Each char stands for one byte.
 */
final class TerminalHistory implements EscapeParser.Listener {
  /** The output is kept in two halves, and the older is dropped whole. */
  static final int HALF = 128 << 10;

  /** How far a half may grow in order to end with a line. */
  private static final int LONGEST_LINE = 4096;

  private static final char ENQ = 0x05;

  /** Cursor movement, erasing, scrolling, attributes and character sets. */
  private static final Pattern DRAWS =
      Pattern.compile("\\[[\\d;:]*[@A-MPSTXZ`abd-gmsu]|[78DEHM]|[()][0A-Z]");

  private static final Pattern TITLE_OR_LINK = Pattern.compile("(?s)][0128];.*");

  /** Some programs wait for these, or give up: the status, the cursor, and the kind of terminal. */
  private static final Map<String, String> ANSWERS =
      Map.of("[5n", "[0n", "[6n", "[1;1R", "[?6n", "[?1;1R", "[c", "[?62;22c", "[0c", "[?62;22c");

  private final EscapeParser parser = new EscapeParser(this);
  private final TerminalModes modes = new TerminalModes();
  private final StringBuilder answers = new StringBuilder();
  private final StringBuilder newer = new StringBuilder();
  private String modesBeforeNewer = "";

  /** Starts with the modes that it was written under. */
  private String older = "";

  /** Returns what a plain terminal would answer to the queries in this output. */
  String add(String output) {
    answers.setLength(0);
    parser.feed(output);
    return answers.toString();
  }

  @Override
  public void text(char character) {
    if (character != BEL && character != ENQ) {
      newer.append(character);
      trim(character == '\n' ? HALF : HALF + LONGEST_LINE);
    }
  }

  @Override
  public void sequence(String sequence) {
    String screenModes = modes.apply(sequence);
    if (DRAWS.matcher(sequence).matches()) {
      newer.append(ESC).append(sequence);
    } else if (TITLE_OR_LINK.matcher(sequence).matches()) {
      newer.append(ESC).append(sequence).append(BEL);
    } else if (ANSWERS.containsKey(sequence)) {
      answers.append(ESC).append(ANSWERS.get(sequence));
    } else if (sequence.equals("c")) { // RIS clears the screen and the scrollback
      older = "";
      modesBeforeNewer = "";
      newer.setLength(0);
    } else {
      newer.append(screenModes);
    }
    trim(HALF + LONGEST_LINE);
  }

  private void trim(int limit) {
    if (newer.length() >= limit) {
      older = modesBeforeNewer + newer;
      modesBeforeNewer = modes.screenModes();
      newer.setLength(0);
    }
  }

  /** What the command has drawn. */
  String output() {
    return older + newer;
  }

  /** Brings a terminal to where the command's next output can follow. */
  String replay() {
    return modes.withInputModes(output()) + parser.unfinished();
  }
}
