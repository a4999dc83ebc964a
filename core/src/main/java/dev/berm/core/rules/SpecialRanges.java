package dev.berm.core.rules;

import dev.berm.core.os.DataFile;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** The addresses that are not on the public internet. */
public final class SpecialRanges {
  private static final List<Range> RANGES =
      DataFile.rows(SpecialRanges.class, "ranges.txt").stream()
          .map(row -> new Range(Subnet.parse(row.word(0)), row.word(1), row.comment()))
          .toList();

  private record Range(Subnet subnet, String treatment, String name) {}

  private SpecialRanges() {}

  /** What kind of special address this is, or nothing for a public one. */
  public static Optional<String> kindOf(InetAddress address) {
    Range range = rangeOf(address);
    return switch (range.treatment) {
      case "public" -> Optional.empty();
      case "special", "private" -> Optional.of(range.name);
      default -> kindOf(embedded(address, Integer.parseInt(range.treatment)));
    };
  }

  /** Whether an address is of the kind that a company's own servers have. */
  public static boolean isPrivate(InetAddress address) {
    return rangeOf(address).treatment.equals("private");
  }

  private static Range rangeOf(InetAddress address) {
    return RANGES.stream().filter(r -> r.subnet.contains(address)).findFirst().orElseThrow();
  }

  private static InetAddress embedded(InetAddress address, int offset) {
    try {
      return InetAddress.getByAddress(Arrays.copyOfRange(address.getAddress(), offset, offset + 4));
    } catch (UnknownHostException e) {
      throw new IllegalStateException(e);
    }
  }
}
