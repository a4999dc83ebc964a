package dev.berm.network.inspect;

import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Both ends of intercepted TLS. Netty uses its BoringSSL where that loads. The JDK's own TLS, its
 * fallback, carries only 8 MiB/s under C1, the only compiler that Berm uses.
 */
final class TlsHandlers {
  private static final long HANDSHAKE_MILLIS = 120_000;
  private static final int MAX_HOSTS = 256;

  private final InterceptionContext tls;
  private final Map<List<String>, SslContext> asClient = new HashMap<>();
  private final Map<String, SslContext> asServer = new HashMap<>();

  TlsHandlers(InterceptionContext tls) {
    this.tls = tls;
  }

  /** Verifies the server's certificate and name, and offers it what the client offered. */
  SslHandler towardsServer(Endpoint to, List<String> protocols) throws IOException {
    String name = to.host().bare();
    return withTimeout(asClient(protocols).newHandler(ByteBufAllocator.DEFAULT, name, to.port()));
  }

  synchronized SslContext asClient(List<String> protocols) throws IOException {
    SslContext context = asClient.get(protocols);
    if (context == null) {
      SslContextBuilder builder = SslContextBuilder.forClient().trustManager(tls.trust().manager());
      context = build(builder.endpointIdentificationAlgorithm("HTTPS"), protocols);
      asClient.put(protocols, context);
    }
    return context;
  }

  synchronized SslHandler towardsClient(HostName host, String protocol) throws IOException {
    if (asServer.size() > MAX_HOSTS) {
      asServer.clear(); // a wildcard rule has no end of names
    }
    SslContext context = asServer.get(host + " " + protocol);
    if (context == null) {
      CertificateAuthority.Identity identity = tls.authority().identityOf(host);
      SslContextBuilder builder =
          SslContextBuilder.forServer(identity.key(), identity.certificate());
      context = build(builder.trustManager(identity.certificate()), List.of(protocol));
      asServer.put(host + " " + protocol, context);
    }
    return withTimeout(context.newHandler(ByteBufAllocator.DEFAULT));
  }

  private static SslContext build(SslContextBuilder builder, List<String> protocols)
      throws IOException {
    if (!protocols.isEmpty()) {
      builder.applicationProtocolConfig(
          new ApplicationProtocolConfig(
              ApplicationProtocolConfig.Protocol.ALPN,
              ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
              ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
              protocols));
    }
    return builder.keyStoreType("JKS").build(); // PKCS12 would spend 70 ms on an empty password
  }

  private static SslHandler withTimeout(SslHandler handler) {
    handler.setHandshakeTimeoutMillis(HANDSHAKE_MILLIS);
    return handler;
  }
}
