# recipe.yaml and data/ are the user's; rolecast writes only work/ and staging/.
resource "google_storage_bucket" "main" {
  name                        = "${var.project}-rolecast"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  # By default each replaced checkpoint, and each top-level Parquet object that a refresh replaces,
  # would be billed for another week. rolecast keeps its own earlier versions.
  soft_delete_policy {
    retention_duration_seconds = 0
  }

  # rolecast prunes work/ itself. An expired staged file is staged again.
  dynamic "lifecycle_rule" {
    for_each = { "staging/jobs/" = 14, "staging/tmp/" = 14, "staging/files/" = 90 }
    content {
      condition {
        matches_prefix = [lifecycle_rule.key]
        age            = lifecycle_rule.value
      }
      action {
        type = "Delete"
      }
    }
  }

  depends_on = [google_project_service.api]
}

resource "google_artifact_registry_repository" "images" {
  repository_id = "rolecast"
  location      = var.region
  format        = "DOCKER"

  depends_on = [google_project_service.api]
}

locals {
  bucket = "gs://${google_storage_bucket.main.name}"
  images = {
    cpu  = "${google_artifact_registry_repository.images.registry_uri}/cpu:${var.image_tag}"
    cuda = "${google_artifact_registry_repository.images.registry_uri}/gpu:${var.image_tag}"
  }
}
