package expenses;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.jackson.autoconfigure.JsonMapperBuilderCustomizer;
import org.springframework.context.annotation.Bean;
import tools.jackson.databind.cfg.CoercionAction;
import tools.jackson.databind.cfg.CoercionInputShape;
import tools.jackson.databind.type.LogicalType;

/** Serves a ledger of expenses with Spring MVC. */
@SpringBootApplication(proxyBeanMethods = false)
public class Application {
  /** Starts the service on $HOST and $PORT. */
  public static void main(String[] args) {
    SpringApplication.run(Application.class, args);
  }

  /** Jackson would otherwise take a number or a boolean where a text belongs. */
  @Bean
  JsonMapperBuilderCustomizer strictTexts() {
    return mapper -> mapper.withCoercionConfig(LogicalType.Textual, text -> text
        .setCoercion(CoercionInputShape.Integer, CoercionAction.Fail)
        .setCoercion(CoercionInputShape.Float, CoercionAction.Fail)
        .setCoercion(CoercionInputShape.Boolean, CoercionAction.Fail));
  }
}
