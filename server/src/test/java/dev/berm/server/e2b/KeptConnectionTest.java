package dev.berm.server.e2b;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berm.server.HttpError;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;

/** Each request on a connection that is kept alive gets its answer, however the last one ended. */
class KeptConnectionTest {
  private static final int CLIENTS = 4;
  private static final int ROUNDS = 15_000;

  private static void serve(Exchange exchange) throws IOException {
    switch (exchange.line()) {
      case "GET /empty" -> exchange.replyEmpty();
      case "GET /pieces" -> {
        exchange.begin(200, "text/plain");
        exchange.write(ByteBuffer.wrap("piece".getBytes(US_ASCII)));
      }
      default -> throw HttpError.gone();
    }
  }

  @Test
  void noRequestIsLeftUnanswered() throws Exception {
    List<String> warnings = new CopyOnWriteArrayList<>();
    InetSocketAddress any = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (HttpListener listener =
            new HttpListener(
                any, Optional.empty(), KeptConnectionTest::serve, _ -> {}, warnings::add);
        ExecutorService threads = Executors.newCachedThreadPool()) {
      Callable<Object> client = () -> askInTurn(listener.port());
      for (Future<Object> done : threads.invokeAll(Collections.nCopies(CLIENTS, client))) {
        done.get();
      }
    }
    assertThat(warnings).isEmpty();
  }

  private static Object askInTurn(int port) throws IOException {
    try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      socket.setSoTimeout(30_000);
      InputStream input = new BufferedInputStream(socket.getInputStream());
      for (int round = 0; round < ROUNDS; round++) {
        assertThat(ask(socket, input, "/empty", "\r\n\r\n")).startsWith("HTTP/1.1 204");
        if (round % 20 == 0) {
          assertThat(ask(socket, input, "/pieces", "\r\n0\r\n\r\n")).contains("piece");
          assertThat(ask(socket, input, "/gone", "}")).startsWith("HTTP/1.1 502");
        }
      }
      return port;
    }
  }

  private static String ask(Socket socket, InputStream input, String path, String end)
      throws IOException {
    socket
        .getOutputStream()
        .write(("GET " + path + " HTTP/1.1\r\nHost: test\r\n\r\n").getBytes(US_ASCII));
    StringBuilder answer = new StringBuilder();
    while (answer.indexOf(end, answer.length() - end.length()) < 0) {
      int next = input.read();
      if (next < 0) {
        throw new EOFException("the answer to " + path + " broke off: " + answer);
      }
      answer.append((char) next);
    }
    return answer.toString();
  }
}
