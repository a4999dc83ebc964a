package dev.berm.workspace.diff;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.eclipse.jgit.diff.Edit;
import org.eclipse.jgit.diff.EditList;
import org.eclipse.jgit.diff.HistogramDiff;
import org.eclipse.jgit.diff.RawText;
import org.eclipse.jgit.diff.RawTextComparator;
import org.eclipse.jgit.diff.Subsequence;
import org.eclipse.jgit.diff.SubsequenceComparator;

/**
 * The edits between two texts. JGit's algorithms take quadratic time on some inputs, such as one
 * with every other line changed. So they get only short ranges: a long one is cut at lines that
 * occur once on each side, or evenly if there are none. The edits are correct, but may not be
 * minimal.
 */
final class LineDiff {
  private static final int SHORT = 1000;
  private static final int EVEN_CUT = 200;
  private static final int REPEATED = -2;

  final RawText before;
  final RawText after;
  final EditList edits = new EditList();

  LineDiff(byte[] old, byte[] now) {
    before = new RawText(old);
    after = new RawText(now);
    Edit rest =
        RawTextComparator.DEFAULT.reduceCommonStartEnd(
            before, after, new Edit(0, before.size(), 0, after.size()));
    int a = rest.getBeginA();
    int b = rest.getBeginB();
    if (rest.getType() == Edit.Type.REPLACE && rest.getLengthA() + rest.getLengthB() > SHORT) {
      for (int[] anchor : longestIncreasing(uniquePairs(rest))) {
        compare(new Edit(a, anchor[0], b, anchor[1]));
        a = anchor[0] + 1;
        b = anchor[1] + 1;
      }
    }
    compare(new Edit(a, rest.getEndA(), b, rest.getEndB()));
  }

  private void compare(Edit range) {
    int lines = range.getLengthA() + range.getLengthB();
    if (range.getType() != Edit.Type.REPLACE) {
      add(range);
      return;
    }
    long parts = lines <= SHORT ? 1 : lines / EVEN_CUT;
    for (long part = 0; part < parts; part++) {
      Subsequence<RawText> a = cut(before, range.getBeginA(), range.getLengthA(), part, parts);
      Subsequence<RawText> b = cut(after, range.getBeginB(), range.getLengthB(), part, parts);
      SubsequenceComparator<RawText> order = new SubsequenceComparator<>(RawTextComparator.DEFAULT);
      Subsequence.toBase(new HistogramDiff().diff(order, a, b), a, b).forEach(this::add);
    }
  }

  private static Subsequence<RawText> cut(
      RawText text, int start, int length, long part, long parts) {
    return new Subsequence<>(
        text, start + (int) (length * part / parts), start + (int) (length * (part + 1) / parts));
  }

  private void add(Edit edit) {
    if (!edits.isEmpty()
        && edits.getLast().getEndA() == edit.getBeginA()
        && edits.getLast().getEndB() == edit.getBeginB()) {
      Edit last = edits.removeLast();
      edits.add(new Edit(last.getBeginA(), edit.getEndA(), last.getBeginB(), edit.getEndB()));
    } else if (!edit.isEmpty()) {
      edits.add(edit);
    }
  }

  /** The places of lines that occur once on each side, in the order of the first. */
  private List<int[]> uniquePairs(Edit range) {
    // Buffers are comparable, so that the map stays quick when their hashes are made to collide.
    Map<ByteBuffer, int[]> places = new LinkedHashMap<>();
    for (int a = range.getBeginA(); a < range.getEndA(); a++) {
      int[] earlier = places.putIfAbsent(before.getRawString(a), new int[] {a, -1});
      if (earlier != null) {
        earlier[1] = REPEATED;
      }
    }
    for (int b = range.getBeginB(); b < range.getEndB(); b++) {
      int[] pair = places.get(after.getRawString(b));
      if (pair != null) {
        pair[1] = pair[1] == -1 ? b : REPEATED;
      }
    }
    // The keys leave out the newline, which a last line may lack.
    return places.values().stream()
        .filter(pair ->
            pair[1] >= 0 && RawTextComparator.DEFAULT.equals(before, pair[0], after, pair[1]))
        .toList();
  }

  /** The longest increasing subsequence by position on the second side, by patience sorting. */
  private static List<int[]> longestIncreasing(List<int[]> pairs) {
    int[] tops = new int[pairs.size()];
    int[] topPairs = new int[pairs.size()];
    int[] previous = new int[pairs.size()];
    int piles = 0;
    for (int i = 0; i < pairs.size(); i++) {
      int pile = -Arrays.binarySearch(tops, 0, piles, pairs.get(i)[1]) - 1;
      tops[pile] = pairs.get(i)[1];
      topPairs[pile] = i;
      previous[i] = pile == 0 ? -1 : topPairs[pile - 1];
      piles = Math.max(piles, pile + 1);
    }
    List<int[]> rise = new ArrayList<>();
    for (int i = piles == 0 ? -1 : topPairs[piles - 1]; i >= 0; i = previous[i]) {
      rise.add(pairs.get(i));
    }
    return rise.reversed();
  }
}
