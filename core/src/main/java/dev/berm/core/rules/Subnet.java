package dev.berm.core.rules;

import dev.berm.core.os.Quantity;
import java.net.InetAddress;

/** A range of addresses. */
public record Subnet(InetAddress first, int bits) {
  /** Reads an address, or ADDRESS/BITS. */
  public static Subnet parse(String text) {
    int slash = text.indexOf('/');
    InetAddress first = HostName.address(slash < 0 ? text : text.substring(0, slash));
    int most = first.getAddress().length * 8;
    return new Subnet(
        first,
        slash < 0 ? most : Quantity.whole(text.substring(slash + 1), 0, most, "a prefix length"));
  }

  public boolean contains(InetAddress address) {
    byte[] ours = first.getAddress();
    byte[] theirs = address.getAddress();
    boolean same = ours.length == theirs.length;
    for (int bit = 0; same && bit < bits; bit++) {
      same = ((ours[bit / 8] ^ theirs[bit / 8]) & (0x80 >> (bit % 8))) == 0;
    }
    return same;
  }
}
