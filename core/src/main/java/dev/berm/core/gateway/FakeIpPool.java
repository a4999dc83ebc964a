package dev.berm.core.gateway;

import dev.berm.core.rules.HostName;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/**
 * The addresses that allowed names have inside. A connection to one tells the gateway the name, so
 * no real lookup happens until then. They come from 198.18.0.0/15, since some clients refuse names
 * that resolve to loopback or private ranges.
 */
final class FakeIpPool {
  private static final int FIRST = 198 << 24 | 18 << 16 | 1 << 8;
  private static final int COUNT = 1 << 16;

  private final Map<HostName, Integer> numbers = new HashMap<>();
  private final Map<Integer, HostName> names = new HashMap<>();
  private int next;

  /** When the range is used up, the oldest name loses its address. */
  synchronized byte[] addressOf(HostName name) {
    Integer number = numbers.get(name);
    if (number == null) {
      number = FIRST + next;
      next = (next + 1) % COUNT;
      HostName oldest = names.put(number, name);
      if (oldest != null) {
        numbers.remove(oldest);
      }
      numbers.put(name, number);
    }
    return ByteBuffer.allocate(4).putInt(number).array();
  }

  synchronized HostName hostAt(InetAddress address) {
    HostName name =
        address instanceof Inet4Address
            ? names.get(ByteBuffer.wrap(address.getAddress()).getInt())
            : null;
    return name == null ? HostName.of(address) : name;
  }
}
