"""Code books as they are published: their columns, their trees and their texts."""
