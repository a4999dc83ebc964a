package dev.berm.api;

import dev.berm.BermException;
import dev.berm.config.MergedSettings;
import dev.berm.config.OptionWord;
import dev.berm.config.PolicyKey;
import dev.berm.config.Setting;
import dev.berm.core.os.FilePath;
import dev.berm.core.os.ResolvedPath;
import dev.berm.core.rules.Endpoint;
import dev.berm.core.rules.HostName;
import dev.berm.core.rules.SettingSource;
import dev.berm.session.ResolvedPolicy;
import dev.berm.session.RunRequest;
import dev.berm.state.HostEnvironment;
import dev.berm.state.Project;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a sandbox may do. It is immutable, and has the same layers as {@code berm run}: the
 * defaults, profiles, the user's {@code config.toml}, the project's {@code berm.toml}, and last
 * what the builder adds. Those files are read, and all is checked, each time that it is used.
 */
public final class Policy {
  final HostEnvironment host;
  final RunRequest request;

  private Policy(Builder builder) {
    HostEnvironment current = HostEnvironment.current();
    Optional<String> project = builder.request.project();
    this.host =
        HostEnvironment.of(
            builder.environment.orElse(current.variables()),
            builder.startInProject ? Project.locate(current, project) : current.folder(),
            current.program());
    this.request = builder.startInProject ? builder.request.in(".") : builder.request;
  }

  /**
   * Starts a policy for a project, in whose folder commands start. Relative paths count from it.
   */
  public static Builder builder(Path project) {
    return new Builder(RunRequest.EMPTY.in(project.toString()), true);
  }

  /** Starts a policy for the git work tree around the current folder, or else for that folder. */
  public static Builder builder() {
    return new Builder(RunRequest.EMPTY, false);
  }

  /** Whether the host's file can be read inside. */
  public Decision mayRead(Path path) {
    return new Decision(resolve().policy().files().rules().mayRead(real(path)));
  }

  /** Whether the host's file can be changed from inside. */
  public Decision mayWrite(Path path) {
    return new Decision(resolve().policy().files().rules().mayWrite(real(path)));
  }

  /** Whether a host can be reached by this name. Its address is judged on connecting. */
  public Decision mayConnect(String hostName, int port) {
    try {
      Endpoint to = new Endpoint(HostName.parse(hostName), Endpoint.port(Integer.toString(port)));
      return new Decision(resolve().policy().network().mayConnect(to));
    } catch (IllegalArgumentException e) {
      throw new BermException(String.valueOf(e.getMessage()));
    }
  }

  private FilePath real(Path path) {
    return ResolvedPath.of(host.folder(), path.toString()).real();
  }

  private ResolvedPolicy resolve() {
    return ResolvedPolicy.of(host, request);
  }

  /** Gathers a policy's settings. Lists add up. One thread should use it at a time. */
  public static final class Builder {
    private static final String SOURCE = "Policy.Builder";

    private RunRequest request;
    private Optional<Map<String, String>> environment = Optional.empty();
    private boolean startInProject;

    private Builder(RunRequest request, boolean startInProject) {
      this.request = request;
      this.startInProject = startInProject;
    }

    /** Makes a file or folder of the host readable. */
    public Builder read(Path path) {
      return add(PolicyKey.READ, literal(path));
    }

    /** Makes a file or folder of the host writable. */
    public Builder write(Path path) {
      return add(PolicyKey.WRITE, literal(path));
    }

    /** Hides a path, or what a pattern such as {@code *.pem} matches. */
    public Builder hide(String pathOrPattern) {
      return add(PolicyKey.HIDE, pathOrPattern);
    }

    /** Makes a path, or what a pattern matches, read-only. */
    public Builder protect(String pathOrPattern) {
      return add(PolicyKey.PROTECT, pathOrPattern);
    }

    /** Allows {@code HOST}, {@code *.DOMAIN} or either with {@code :PORT}. */
    public Builder allowHost(String pattern) {
      return add(PolicyKey.ALLOW, pattern);
    }

    /** Shows a port of the host's localhost at the same address inside. */
    public Builder hostPort(int port) {
      return add(PolicyKey.HOST_PORTS, Integer.toString(port));
    }

    /** Shows a Unix socket of your machine, such as a database's, at the same path inside. */
    public Builder socket(Path path) {
      return add(PolicyKey.UNIX_SOCKETS, FilePath.of(path.toAbsolutePath()).toString());
    }

    /** Keeps a command such as {@code git push} from starting. This guards against mistakes. */
    public Builder denyCommand(String words) {
      return add(PolicyKey.COMMANDS, words);
    }

    /** Holds every change back from the host, until {@link HeldChanges#apply} is called. */
    public Builder review() {
      return add(PolicyKey.REVIEW, "true");
    }

    /**
     * Gives the sandbox a container engine of its own behind {@code DOCKER_HOST}, under this same
     * policy. That opens more of the kernel to its commands.
     */
    public Builder containers() {
      return add(PolicyKey.CONTAINERS, "true");
    }

    /** Adds the text of a policy file, which can hold every setting. */
    public Builder toml(String text) {
      request = request.with(MergedSettings.parse(text, SOURCE + ".toml"));
      return this;
    }

    /**
     * Adds an option of {@code berm run} that shapes the sandbox, as one word: {@code --trace}, or
     * {@code --memory=4G}.
     */
    public Builder option(String word) {
      request = request.with(OptionWord.parse(checked(word)));
      startInProject &= !word.startsWith(RunRequest.PROJECT);
      return this;
    }

    /**
     * Replaces this process's environment as the source of {@code HOME}, {@code PATH}, secrets and
     * the variables that a policy passes in.
     */
    public Builder environment(Map<String, String> variables) {
      variables.forEach((name, value) -> checked(name + value));
      environment = Optional.of(Map.copyOf(variables));
      return this;
    }

    /** Returns the policy. Later changes to this builder leave it as it is. */
    public Policy build() {
      return new Policy(this);
    }

    private Builder add(PolicyKey key, String value) {
      request =
          request.with(
              List.of(Setting.written(key, checked(value), SettingSource.POLICY_FILE, SOURCE)));
      return this;
    }

    private static String literal(Path path) {
      return path.isAbsolute() ? path.toString() : "./" + path;
    }

    private static String checked(String value) {
      if (value.indexOf(0) >= 0) {
        throw new BermException(SOURCE + ": a value holds a NUL character; remove it");
      }
      return value;
    }
  }
}
