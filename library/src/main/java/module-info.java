/** A sandbox for commands and for a model's tools. Start with {@link dev.berm.api.Sandbox}. */
module dev.berm {
  exports dev.berm;
  exports dev.berm.api;

  requires static transitive org.jspecify;
  requires com.graphqljava;
  requires io.netty.buffer;
  requires io.netty.codec;
  requires io.netty.codec.compression;
  requires io.netty.codec.http;
  requires io.netty.codec.http2;
  requires io.netty.common;
  requires io.netty.handler;
  requires io.netty.internal.tcnative.openssl.linux.aarch_64;
  requires io.netty.internal.tcnative.openssl.linux.x86_64;
  requires io.netty.tcnative.classes.openssl;
  requires io.netty.transport;
  requires io.netty.transport.classes.epoll;
  requires io.netty.transport.classes.kqueue;
  requires io.netty.transport.epoll.linux.aarch_64;
  requires io.netty.transport.epoll.linux.x86_64;
  requires io.netty.transport.kqueue.osx.aarch_64;
  requires io.netty.transport.kqueue.osx.x86_64;
  requires io.netty.transport.unix.common;
  requires java.net.http;
  requires java.xml;
  requires org.bouncycastle.provider;
  requires org.eclipse.jgit;
  requires org.tomlj;
}
