from topline.inference import repository


def test_a_model_added_after_a_removal_never_takes_an_earlier_version():
    source = repository.SHIPPED / "laed"
    assert [repository.add(source, "laed_tuned") for _ in range(2)] == [
        "laed_tuned/1",
        "laed_tuned/2",
    ]
    repository.remove("laed_tuned")
    assert repository.names(repository.added()) == set()
    assert repository.add(source, "laed_tuned") == "laed_tuned/3"
