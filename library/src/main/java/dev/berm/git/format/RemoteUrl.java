package dev.berm.git.format;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * An HTTP or ssh address of a repository.
 *
 * @param text as git uses it, which may include a password
 * @param user empty unless the address is for ssh and names one
 * @param host may be an alias of ssh's. An IPv6 address keeps its brackets
 * @param port empty if the address names none
 * @param path as the server gets it, such as "/acme/app.git" or "acme/app.git"
 */
public record RemoteUrl(
    String text, boolean isSsh, String user, String host, String port, String path) {
  /** No user or host starts with "-", which ssh would take for an option. */
  private static final String HOST = "(?<host>\\w[\\w.-]*|\\[[0-9a-fA-F:.]+])";

  private static final String USER = "(?:(?<user>\\w[\\w.+@-]*)@)?";
  private static final String PORT_AND_PATH = "(?::(?<port>\\d{1,5}))?(?<path>/.*)";
  private static final Pattern WEB =
      Pattern.compile("https?://(?:(?<login>[^/\\s]*)@)?" + HOST + PORT_AND_PATH);
  private static final Pattern SSH =
      Pattern.compile("(?:ssh|git\\+ssh|ssh\\+git)://" + USER + HOST + PORT_AND_PATH);
  private static final Pattern SCP = Pattern.compile(USER + HOST + ":(?![:-]|//)(?<path>.+)");

  /** Empty for a local path, git:// and a remote helper's address. */
  public static Optional<RemoteUrl> parse(String text) {
    Matcher web = WEB.matcher(text);
    if (web.matches()) {
      return Optional.of(
          new RemoteUrl(text, false, "", web.group("host"), part(web, "port"), web.group("path")));
    }
    Matcher scp = SCP.matcher(text);
    if (scp.matches()) {
      return Optional.of(
          new RemoteUrl(text, true, part(scp, "user"), scp.group("host"), "", scp.group("path")));
    }
    Matcher ssh = SSH.matcher(text);
    if (!ssh.matches()) {
      return Optional.empty();
    }
    String path = decode(ssh.group("path")).replaceFirst("^/~", "~");
    return Optional.of(
        new RemoteUrl(text, true, part(ssh, "user"), ssh.group("host"), part(ssh, "port"), path));
  }

  /** Like git, this leaves a stray % as it is. */
  private static String decode(String text) {
    return URLDecoder.decode(
        text.replaceAll("%(?!\\p{XDigit}{2})", "%25").replace("+", "%2B"), UTF_8);
  }

  /** The user and then any password in an HTTP address. */
  public List<String> login() {
    Matcher web = WEB.matcher(text);
    return web.matches() && web.group("login") != null
        ? Stream.of(web.group("login").split(":", 2)).map(RemoteUrl::decode).toList()
        : List.of();
  }

  /** For a command line, which every process can read. It lacks {@link #login}. */
  public String argument() {
    return isSsh ? text : withoutLogins(text);
  }

  private static String part(Matcher matcher, String name) {
    return Objects.toString(matcher.group(name), "");
  }

  /** The scheme's own if the address names none. */
  public int portNumber() {
    int usual = text.startsWith("https:") ? 443 : 80;
    return port.isEmpty() ? (isSsh ? 22 : usual) : Integer.parseInt(port);
  }

  /** The path without the slashes around it and without ".git", such as "acme/app". */
  public String repository() {
    return path.replaceAll("^/+|(\\.git)?/*$", "");
  }

  /** Any text, without the user and password of each URL in it. */
  public static String withoutLogins(String text) {
    return text.replaceAll("://[^/\\s]*@", "://");
  }

  /** Without the password, so that it can be logged. */
  @Override
  public String toString() {
    return withoutLogins(text);
  }
}
