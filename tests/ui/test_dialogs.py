from corral_desktop.dialogs.base import Form
from ui.stage import opened


def test_a_dialog_has_no_meta_object_of_its_own_for_qml_to_remember_wrongly(tmp_path):
    with opened(tmp_path, None) as ui:
        form = Form(ui.desktop.session, None, title="Any", action="Go")
        assert form.metaObject().methodCount() == Form.staticMetaObject.methodCount()
