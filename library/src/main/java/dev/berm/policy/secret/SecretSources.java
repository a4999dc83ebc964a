package dev.berm.policy.secret;

import dev.berm.BermException;
import dev.berm.core.os.Errno;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.NoFollowFiles;
import dev.berm.core.os.OsText;
import dev.berm.core.os.ResolvedPath;
import dev.berm.policy.EffectivePolicy;
import dev.berm.policy.Secret;
import dev.berm.state.HostEnvironment;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Opens the source that a [[secrets]] entry names. No error repeats a value. */
final class SecretSources {
  private static final int MAX_SIZE = 16 << 10;
  private static final int SHORTEST = 4;
  private static final List<String> AWS_EXPORT = List.of("aws", "configure", "export-credentials");

  private final HostEnvironment host;
  private final EffectivePolicy policy;
  private final Secret secret;

  private SecretSources(HostEnvironment host, EffectivePolicy policy, Secret secret) {
    this.host = host;
    this.policy = policy;
    this.secret = secret;
  }

  /** Reads the first value, or stops the run. */
  static SecretSource open(
      HostEnvironment host, EffectivePolicy policy, Secret secret, Optional<String> found) {
    try {
      return found.isPresent()
          ? fixed(checked(found.get()))
          : new SecretSources(host, policy, secret).open();
    } catch (IOException e) {
      throw secret
          .table()
          .fault(
              "cannot read "
                  + secret.variable()
                  + " from "
                  + secret.origin()
                  + ": "
                  + BermException.reason(e)
                  + (BermException.reason(e).contains("; ")
                      ? ""
                      : "; check that it gives the value outside Berm"));
    }
  }

  private static SecretSource fixed(String value) {
    return () -> Optional.of(value);
  }

  private SecretSource open() throws IOException {
    if (secret.file().isPresent()) {
      return file(secret.file().get());
    }
    if (!secret.command().isEmpty()) {
      return command(secret.command());
    }
    if (!secret.isAws()) {
      return fixed(checked(given(secret.variable())));
    }
    if (!given(secret.variable()).isEmpty()) {
      return fixed(
          new AwsKeys(
                  given(secret.variable()),
                  given(AwsKeys.SECRET_VARIABLE),
                  given("AWS_SESSION_TOKEN"))
              .checked()
              .packed());
    }
    FilePath shared = host.folderFrom("AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials");
    return AwsKeys.inProfiles(OsText.ofFile(shared), awsProfile()).isPresent()
        ? file(shared)
        : command(AWS_EXPORT);
  }

  private String given(String variable) {
    return Secret.variableValue(host, policy.settings(), variable).orElse("").strip();
  }

  private String awsProfile() {
    return host.variable("AWS_PROFILE").orElse("default");
  }

  private SecretSource file(FilePath file) throws IOException {
    byte[] content =
        NoFollowFiles.read(ResolvedPath.real(file), 1 << 20)
            .orElseThrow(() -> new Errno(Errno.ENOENT));
    // A sandbox may be able to change a link on the way, so that is followed only once.
    boolean linksAreSafe =
        ResolvedPath.of(file).links().stream()
            .noneMatch(link -> policy.files().rules().mayWrite(link.path().parent()).allowed());
    return new FileSource(
        linksAreSafe ? file : ResolvedPath.real(file),
        valueIn(OsText.decode(content)),
        this::valueIn);
  }

  private SecretSource command(List<String> words) throws IOException {
    return new CommandSource(() -> {
      String text = HostCommand.run(host, policy.files().rules(), words);
      long until =
          secret
              .refreshMillis()
              .map(millis -> System.currentTimeMillis() + millis)
              .orElse(Long.MAX_VALUE);
      return new CommandSource.Output(
          valueIn(text), secret.isAws() ? Math.min(until, AwsKeys.renewalTime(text)) : until);
    });
  }

  private String valueIn(String content) throws IOException {
    String text = content.startsWith("\ufeff") ? content.substring(1) : content;
    return secret.isAws() ? AwsKeys.parse(text, awsProfile()).checked().packed() : checked(text);
  }

  static String checked(String text) throws IOException {
    String value = text.strip();
    if (value.isEmpty()) {
      throw new IOException("it is not set or is empty; provide it, or remove this secret");
    }
    if (value.length() < SHORTEST
        || value.length() > MAX_SIZE
        || !value.chars().allMatch(c -> c >= ' ' && c <= '~')) {
      throw new IOException(
          "it is not one line of "
              + SHORTEST
              + " to "
              + MAX_SIZE
              + " printable ASCII characters; make the source give the value alone");
    }
    return value;
  }
}
