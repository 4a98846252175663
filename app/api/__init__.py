"""HTTP only: routes, request and response models, errors."""
