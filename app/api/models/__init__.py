"""Request and response models, from which the OpenAPI document follows."""
