package dev.berm.repack;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongBinaryOperator;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class RepackTest {
  /** Gives the result of each kind of lambda, and last the kinds of their classes. */
  public static final class Sample implements Supplier<List<Object>> {
    private final String own = "field";

    interface Greeter {
      String name();

      default Supplier<String> greeting() {
        return () -> "hello " + name();
      }
    }

    private String withOwn(String text) {
      return own + text;
    }

    @Override
    @SuppressWarnings({"unchecked", "rawtypes", "UnnecessaryLambda"})
    public List<Object> get() {
      long wide = own.length();
      double half = wide / 2.0;
      List<Object> results = new ArrayList<>();
      Consumer<Object> dropsResult = results::add;
      Function<String, String> bound = this::withOwn;
      Function<String, String> unbound = String::strip;
      Function<String, StringBuilder> constructor = StringBuilder::new;
      Function<Object, List<Object>> onInterface = List::of;
      LongUnaryOperator capturing = n -> (long) (n * half) + wide + own.length();
      LongBinaryOperator twoWide = Math::max;
      Function<String, Integer> boxing = String::length;
      Greeter greeter = () -> own;
      dropsResult.accept(bound.apply("!"));
      results.add(unbound.apply(" a "));
      results.add(constructor.apply("b").reverse().toString());
      results.add(onInterface.apply("c"));
      results.add(capturing.applyAsLong(4));
      results.add(twoWide.applyAsLong(1L << 40, 3));
      results.add(boxing.apply("four"));
      results.add(greeter.greeting().get());
      try {
        results.add(((Function) unbound).apply(1));
      } catch (ClassCastException e) {
        results.add("refused");
      }
      for (Object lambda : List.of(bound, constructor, capturing, greeter.greeting(), boxing)) {
        results.add(lambda.getClass().isHidden());
      }
      return results;
    }
  }

  private static Map<String, byte[]> files(Class<?>... types) throws IOException {
    Map<String, byte[]> files = new HashMap<>();
    for (Class<?> type : types) {
      String name = type.getName().replace('.', '/') + ".class";
      try (InputStream in = type.getResourceAsStream("/" + name)) {
        files.put(name, in.readAllBytes());
      }
    }
    return files;
  }

  @Test
  void lambdasBecomeOrdinaryClassesThatDoTheSame() throws Exception {
    Map<String, byte[]> files =
        Repack.rewrite(files(RepackTest.class, Sample.class, Sample.Greeter.class));
    ClassLoader loader =
        new ClassLoader(null) {
          @Override
          protected Class<?> findClass(String name) throws ClassNotFoundException {
            byte[] content = files.get(name.replace('.', '/') + ".class");
            if (content == null) {
              throw new ClassNotFoundException(name);
            }
            return defineClass(name, content, 0, content.length);
          }
        };
    Object rewritten = loader.loadClass(Sample.class.getName()).getConstructor().newInstance();

    List<Object> expected = new ArrayList<>(new Sample().get().subList(0, 9));
    assertThat(expected).startsWith("field!").endsWith("hello field", "refused");
    expected.addAll(List.of(false, false, false, false, true));
    assertThat(((Supplier<?>) rewritten).get()).isEqualTo(expected);
  }
}
