package dev.berm.harness;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import java.lang.reflect.Method;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** Marks a test whose body {@link OwnJvm} runs. Its set-up and clean-up run as usual. */
@Test
@ExtendWith(InOwnJvm.Interceptor.class)
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
public @interface InOwnJvm {
  final class Interceptor implements InvocationInterceptor {
    @Override
    public void interceptTestMethod(
        Invocation<Void> body, ReflectiveInvocationContext<Method> method, ExtensionContext context)
        throws Exception {
      body.skip();
      OwnJvm.run(
          (KernelFixture) context.getRequiredTestInstance(), method.getExecutable().getName());
    }
  }
}
