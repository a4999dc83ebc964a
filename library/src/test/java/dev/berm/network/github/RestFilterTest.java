package dev.berm.network.github;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RestFilterTest {
  private static void check(String request) throws Exception {
    String[] words = request.split(" ", 2);
    ApiScope scope = new ApiScope(List.of("acme/app"), _ -> true);
    RestFilter.check(scope, words[0], words[1], path -> path.endsWith("/1") ? "acme/app" : "a/b");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "GET /",
        "HEAD /repos/Acme/App/pulls/12",
        "GET /repos/acme/app/actions/workflows/ci.yml/runs",
        "GET /repositories/1/issues"
      })
  void passes(String request) {
    assertThatCode(() -> check(request)).doesNotThrowAnyException();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "POST /repos/acme/app/pulls",
        "get /repos/acme/app/pulls",
        "GET /graphql",
        "GET /user/repos",
        "GET /repos/acme/app",
        "GET /repos/acme/app2/pulls",
        "GET /repos/acme/app/forks",
        "GET /repos/acme/app/issues/1/timeline",
        "GET /repos/acme/app/actions/workflows/a%2Fb",
        "GET /repositories/2/issues"
      })
  void refuses(String request) {
    assertThatThrownBy(() -> check(request)).isInstanceOf(ApiRefusal.class);
  }
}
