package example;

import dev.berm.api.Policy;
import dev.berm.api.Sandbox;
import java.nio.file.Path;

/** The README's example. Run it in a project's folder. */
public final class Hello {
  private Hello() {}

  public static void main(String[] args) throws InterruptedException {
    Policy policy = Policy.builder(Path.of(".")).allowHost("api.example.com").build();
    try (Sandbox sandbox = Sandbox.open(policy)) {
      System.out.println(sandbox.run("ls").output());
      System.out.println(sandbox.tools().call("read_file", "{\"path\": \"~/.ssh/id_rsa\"}"));
    }
  }
}
