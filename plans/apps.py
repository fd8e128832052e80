from django.apps import AppConfig


class PlansConfig(AppConfig):
    name = "plans"
    verbose_name = "Planroom"

    def ready(self) -> None:
        from plans.models.prepared import prepare_foreign_keys

        for model in self.get_models():
            prepare_foreign_keys(model)
