package dev.berm.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.berm.core.os.Fd;
import dev.berm.core.os.Poll;
import dev.berm.core.rules.Endpoint;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;

/** The client's side of SOCKS 4, 4a and 5, on a socket that leads to the proxy. */
record Socks(Fd socket, String scheme, String user, String password) {
  private static final int CONNECT = 1;
  private static final int NO_LOGIN = 0;
  private static final int LOGIN = 2;
  private static final int IPV4 = 1;
  private static final int NAME = 3;
  private static final int IPV6 = 4;

  /** With socks5h and socks4a the proxy resolves the name, as it must if there is no address. */
  void connect(Endpoint to, List<InetAddress> addresses) throws IOException {
    boolean byName =
        (scheme.endsWith("h") || scheme.endsWith("a")) && to.host().address().isEmpty();
    List<InetAddress> usable = byName ? List.of() : addresses;
    if (scheme.startsWith("socks5")) {
      logIn();
      connect5(to, usable.stream().findFirst());
    } else {
      connect4(to, usable.stream().filter(Inet4Address.class::isInstance).findFirst());
    }
  }

  private void connect4(Endpoint to, Optional<InetAddress> address) throws IOException {
    send(
        bytes(4, CONNECT, to.port() >> 8, to.port()),
        address.map(InetAddress::getAddress).orElse(bytes(0, 0, 0, 1)),
        (user + "\0" + (address.isEmpty() ? to.host().bare() + "\0" : "")).getBytes(UTF_8));
    requireSuccess(receive(8)[1], 90);
  }

  private void logIn() throws IOException {
    send(user.isEmpty() ? bytes(5, 1, NO_LOGIN) : bytes(5, 2, NO_LOGIN, LOGIN));
    int method = receive(2)[1];
    if (method == LOGIN) {
      send(bytes(1), counted(user), counted(password));
    }
    if (method == LOGIN ? receive(2)[1] != 0 : method != NO_LOGIN) {
      throw new IOException("it refused the login; check the user and password");
    }
  }

  private void connect5(Endpoint to, Optional<InetAddress> address) throws IOException {
    int type = address.isEmpty() ? NAME : address.get() instanceof Inet4Address ? IPV4 : IPV6;
    send(
        bytes(5, CONNECT, 0, type),
        address.isEmpty() ? counted(to.host().bare()) : address.get().getAddress(),
        bytes(to.port() >> 8, to.port()));
    byte[] reply = receive(4);
    requireSuccess(reply[1], 0);
    receive((reply[3] == IPV4 ? 4 : reply[3] == IPV6 ? 16 : receive(1)[0] & 0xff) + 2);
  }

  private static void requireSuccess(int code, int success) throws IOException {
    if (code != success) {
      throw new IOException("it refused the connection, with SOCKS code " + code);
    }
  }

  private static byte[] bytes(int... values) {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < values.length; i++) {
      bytes[i] = (byte) values[i];
    }
    return bytes;
  }

  private static byte[] counted(String text) throws IOException {
    byte[] bytes = ("\0" + text).getBytes(UTF_8);
    if (bytes.length > 256) {
      throw new IOException("SOCKS takes no user or password of more than 255 bytes");
    }
    bytes[0] = (byte) (bytes.length - 1);
    return bytes;
  }

  private void send(byte[]... parts) throws IOException {
    ByteArrayOutputStream message = new ByteArrayOutputStream();
    for (byte[] part : parts) {
      message.writeBytes(part);
    }
    socket.write(message.toByteArray());
  }

  private byte[] receive(int size) throws IOException {
    byte[] reply = new byte[size];
    for (int at = 0, count; at < size; at += count) {
      boolean ready = Poll.one(socket, Poll.READ, ProxyServer.TIMEOUT_MILLIS);
      count = ready ? socket.read(reply, at, size - at) : 0;
      if (count == 0) {
        throw new IOException("it does not answer as a SOCKS proxy");
      }
    }
    return reply;
  }
}
